"""Layer graphs with switches: where they are constant, and how the pieces between them fit together."""
