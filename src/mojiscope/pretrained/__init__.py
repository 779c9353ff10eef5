"""Pretrained word vectors and Hugging Face encoders."""
