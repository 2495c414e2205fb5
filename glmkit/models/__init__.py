"""One folder for each kind of model, with its fitter, its fields and its prints."""
