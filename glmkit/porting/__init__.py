"""The translator of R lessons. Nothing else in the package imports it."""
