"""Quantization-aware fine-tuning, in PyTorch."""
