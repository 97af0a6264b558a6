"""What a function really did, as plain data, and what it would have given in exact arithmetic."""
