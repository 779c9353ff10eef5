"""Triton kernels. Every pointer refers to a contiguous tensor unless a stride is passed with it."""
