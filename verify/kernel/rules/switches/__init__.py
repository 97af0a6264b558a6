"""Rules about maps with switches. No other rule accepts one."""
