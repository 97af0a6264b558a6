"""Recording one call of a torch or JAX function.

These modules and `data` also run under an audited library's own interpreter: Python 3.8 and NumPy, and nothing else of
`verify`. So they import one another by relative names.
"""
