"""R without models: vectors, factors and distributions."""
