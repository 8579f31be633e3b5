"""A period's summary of decisions and conflicts."""
