"""Each kind of conflict, in the words that pages use."""

KINDS = {
    "contradiction": "Contradiction",
    "number": "Different numbers",
    "timeline": "Different timing",
    "reversal": "Reversal",
    "rival": "Another choice",
    "terminology": "Two definitions",
    "overlap": "Same subject",
    "duplicate": "Already decided",
}
