"""R's small functions that a lesson uses between model calls."""
