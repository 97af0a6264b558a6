"""What a certificate says, for people: its statement in words, and the figures that it establishes.

The claim of every result is written here, and `recheck` writes it again from the certificate alone. So this package
loads no search code and no NumPy. Each kind of claim has one entry, made by `table.words`, in one of its modules.
"""

from verify.statements.table import conclusion, sentence

__all__ = ["conclusion", "sentence"]
