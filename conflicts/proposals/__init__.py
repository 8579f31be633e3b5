"""The proposal form, its live check, corrections, sign-off and meeting notes."""
