"""Training code and data for the sweep's weights. This package is left out of the wheel."""
