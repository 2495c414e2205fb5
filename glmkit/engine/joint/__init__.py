"""Likelihoods in which each row has several linear predictors."""
