"""Any function as an operation of the audit: its inputs come from domains, and its truth from a replay or a law."""
