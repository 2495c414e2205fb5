"""Fitting over blocks of rows: arrays only, no names, no printing.

An algorithm here is a generator that yields tasks. Each task maps a block of rows to a summary,
and the generator is sent the merged summary of all blocks. So the same code runs on one block,
on threads or on Dask partitions, and fits that run `together` share their passes over the data.

The notation is that of McCullagh and Nelder (1989): eta = X beta + offset is the linear predictor,
u each row's score for eta, and w its working weight, so that the score is X'u and the information
X'WX. The "decrement" of a step, U' I^-1 U, is the fall in deviance that it should bring.
"""
