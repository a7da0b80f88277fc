"""Quantization-aware training, for `train` and `quantize --epochs`.

Only this package imports PyTorch. Its modules `augmentation`, `layout`, `samples` and `settings`
do not, so that a command can check its settings before it needs PyTorch.
"""
