"""Several models side by side, for a paper."""
