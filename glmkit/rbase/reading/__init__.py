"""R's readers of text files and of its own."""
