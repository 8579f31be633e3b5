"""The proposal form, its live check, and corrections."""
