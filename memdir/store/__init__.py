"""Git, locks, redaction, the ledger and settings: the one write path."""
