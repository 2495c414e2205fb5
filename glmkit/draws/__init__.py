"""R's stream of random numbers, and the published methods that turn it into other laws."""
