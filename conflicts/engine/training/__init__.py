"""Training code and data for the check's weights. This package is left out of the wheel."""
