"""Schedule tasks and carry runs between them."""
