"""The model file, whose format docs/model-file.md lays down."""
