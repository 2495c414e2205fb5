"""What every kind of model has, what it may opt into, and how a call becomes a fit."""
