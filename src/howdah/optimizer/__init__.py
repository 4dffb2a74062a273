"""Run a Python job that only counts tokens on the counting kernels."""
