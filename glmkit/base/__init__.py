"""What every layer shares: errors, warnings, argument checks and the progress bar."""
