"""The false-positive rate, word lists and sensitivity."""
