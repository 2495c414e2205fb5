"""What the models with several linear predictors share."""
