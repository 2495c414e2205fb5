"""Random effects: their sparse structure, their conditional modes, and the search over theta."""
