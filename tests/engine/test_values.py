import pytest

from conflicts.engine.evidence import differing_values, pair_of, values_agree
from conflicts.engine.setup import Setup
from conflicts.engine.training.memory_ledger import DEFAULTS
from conflicts.engine.types import Text


def pair(earlier, proposal):
    return pair_of(Text(proposal), Text(earlier), Setup(DEFAULTS).vocabulary())


def both(one, other):
    return pair(f"The setting is {one}", f"The setting is {other}")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("48 hours", "two days"),
        ("a year", "12 months"),
        ("90 minutes", "1 hour 30 minutes"),
        ("2.5 days", "two and a half days"),
        ("5 working days", "a week"),
        ("monthly", "every four weeks"),
        ("1 GB", "1024 MB"),
        ("256 bytes", "2048 bits"),
        ("5 miles", "8 km"),
        ("-20°C", "minus 20 degrees Celsius"),
        ("-40°C", "−40°F"),
        ("40°F", "40 degrees"),
        ("2-8°C", "5°C"),
        ("-25 to -15°C", "-20°C"),
        ("below -18°C", "-30°C"),
        ("€10", "10 euros"),
        ("USD 10", "$10"),
        ("$1.50", "150 cents"),
        ("$10 a month", "$10 monthly"),
        ("at most 30", "20"),
        ("11 pm", "23:00"),
        ("Friday to Monday", "Sunday"),
    ],
)
def test_values_that_agree(one, other):
    for each in (both(one, other), both(other, one)):
        assert values_agree(each)
        assert differing_values(each) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("-20°C", "20°C"),
        ("40°F", "40°C"),
        ("40F", "40C"),
        ("-5%", "5%"),
        ("-$5", "$5"),
        ("£10", "10 dollars"),
        ("100 days", "101 days"),
        ("1000 MB", "1020 MB"),
        ("8 bits", "8 bytes"),
        ("5 inches", "5 cm"),
        ("2048", "4096"),
        ("2000 seats", "2050 seats"),
        ("an hour", "an hour and a half"),
    ],
)
def test_amounts_that_differ(one, other):
    each = both(one, other)
    kind, *spans = differing_values(each)
    assert kind == "number"
    assert all(said in whole for said, whole in zip(each.said(*spans), (other, one), strict=True))
    assert not values_agree(each)


def test_a_year_is_a_time_unless_it_counts_something():
    assert differing_values(pair("Open in 2030", "Open in 2040"))[0] == "timeline"
    assert differing_values(pair("Sign in 2048 bits", "Sign in 3072 bits"))[0] == "number"
    assert differing_values(pair("Approve the 2026 accounts", "Approve the 2027 accounts")) is None


@pytest.mark.parametrize(
    ("earlier", "proposal"),
    [
        ("Tours are guided", "Tours have a guide"),
        ("Holds last 48 hours", "Holds do not last two days"),
        ("Holds last 48 hours", "Stop keeping holds for two days"),
        ("Rotate 3 keys weekly", "Rotate 3 keys monthly"),
        ("Keep logs 30 days and backups 90 days", "Keep logs 90 days and backups 30 days"),
    ],
)
def test_agreement_needs_every_value_and_the_stance(earlier, proposal):
    assert not values_agree(pair(earlier, proposal))
