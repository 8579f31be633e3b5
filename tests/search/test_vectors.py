"""A text's views, and the search among their vectors."""

import numpy as np
import pytest

from decisions.search.vectors import (
    LONGEST_SENTENCE,
    WIDTH,
    VectorIndex,
    packed,
    sentences_of,
    view_texts,
)


def views(*topics):
    """A vector for each topic. Those of two topics are unrelated."""
    rows = [np.random.default_rng(topic).normal(size=WIDTH) for topic in topics]
    return np.array([packed(row / np.linalg.norm(row)) for row in rows])


def test_a_bare_sentence_has_one_view_and_a_heading_one_for_each_sentence():
    first, second = "We looked at three carriers.", "Parcels go by rail, e.g. to Leeds."
    assert view_texts("Ship by rail") == ("Ship by rail",)
    whole = f"Carriers. {first} {second}"
    assert view_texts("Carriers", f"{first}\n{second}") == (whole, "Carriers", first, second)


@pytest.mark.parametrize("text", ["and then, " * 90, "word " * 200, "x" * 1000, "a. " * 300])
def test_sentences_are_short_and_lose_nothing(text):
    sentences = sentences_of(text)
    assert max(map(len, sentences)) <= LONGEST_SENTENCE
    assert "".join(sentences).replace(" ", "") == text.replace(" ", "")


def test_an_entry_is_found_by_one_sentence_within_the_scope():
    index, scope = VectorIndex(), np.array([False, True, True, True, False])
    for seq, topics in enumerate([(1,), (2, 3, 4, 9), (5, 6), (9,)], start=1):
        index.add(seq, views(*topics))
    assert list(index.closest(views(9), scope, 1)) == [2]
    index.forget(2)
    assert set(index.closest(views(9), scope, 5)) == {1, 3}
    assert index.lacking(scope) == [2]
