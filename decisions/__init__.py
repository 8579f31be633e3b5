"""What was decided: the ledger, and everything that does not involve conflicts."""
