"""What multinom and polr share."""
