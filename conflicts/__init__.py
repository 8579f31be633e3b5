"""The conflict check, and what people do with its warnings."""
