"""The reference backend: plain PyTorch, for any device."""
