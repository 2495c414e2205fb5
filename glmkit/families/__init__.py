"""Links, variance functions and the families that pair them."""
