"""Where inputs are drawn: regions and their themes, and the regions of the named spaces."""
