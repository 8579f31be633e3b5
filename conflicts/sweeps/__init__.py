"""Finding conflicts in documents."""
