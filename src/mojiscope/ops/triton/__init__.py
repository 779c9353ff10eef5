"""The Triton backend, for NVIDIA GPUs.

No operation but `make_attention_decoder_step` synchronizes with the host, copies from it, or
allocates by the value of a tensor, provided that each layout has its static sizes. A training step
can therefore be captured as a CUDA graph. `kernels` holds the device code, and each other module
holds the launchers and the autograd function of one operation.
"""
