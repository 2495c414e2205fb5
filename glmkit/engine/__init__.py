"""Fitting over blocks of rows: arrays only, no names, no printing.

An algorithm here is a generator that yields tasks. Each task maps a block of rows to a summary,
and the generator is sent the merged summary of all blocks. So the same code runs on one block,
on threads or on Dask partitions, and fits that run `together` share their passes over the data.
"""
