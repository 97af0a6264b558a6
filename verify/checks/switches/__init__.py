"""Searches about maps with switches: `where`, masks and look-ups."""
