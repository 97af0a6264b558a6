"""One declaration for each family of manifolds: its kinds of array, how inputs are drawn, its regions and operations.

Every module here is found by itself. It lists `OPERATIONS`, and `GEOMETRIES` for the cases that sample a manifold.
"""
