"""Spaces other than boxes, and the arithmetic of maps on them."""
