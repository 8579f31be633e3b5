"""Training data and the refit command for meeting notes. The wheel leaves this out."""
