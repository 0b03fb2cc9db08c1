"""The GPU back end: Triton kernels on PyTorch tensors."""
