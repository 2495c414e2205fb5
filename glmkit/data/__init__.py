"""A model's rows and designs, in memory or in Dask partitions. Nothing here knows a family."""
