"""What the kinds fitted by weighted least squares on one family have in common."""
