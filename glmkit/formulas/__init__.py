"""R's formula language: text, to syntax tree, to terms, to model frame, to design."""
