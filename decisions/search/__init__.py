"""Finding decisions: the word index, vectors, ranking and the current state."""
