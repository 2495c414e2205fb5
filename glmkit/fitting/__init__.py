"""glm, glm_nb, lm and update: arguments in, a model out."""
