"""R's number formats, tables, vectors and matrices. Nothing here knows of models."""
