"""What clashes: the check, and what people do with its warnings."""
