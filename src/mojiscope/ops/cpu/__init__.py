"""The CPU backend, compiled with Numba.

An operation has up to three levels: *kernels* are compiled loops over NumPy arrays; *launchers*
allocate their buffers and distribute them over threads; an *autograd function* converts tensors
and connects the forward and backward launchers.
"""
