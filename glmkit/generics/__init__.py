"""Functions of any model that has what they need. They never import a kind of model."""
