"""The immutable fitted model: its call, its rows, and how it refits itself."""
