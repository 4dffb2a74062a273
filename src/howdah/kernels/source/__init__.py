"""The kernels, in the subset of Python that `language` describes. Only the compiler imports them."""
