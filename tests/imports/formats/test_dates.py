from datetime import date, datetime

import pytest

from decisions.imports.formats.dates import read_dates
from decisions.imports.formats.records import Ambiguous


@pytest.mark.parametrize(
    "written",
    [
        *("2027-02-23", "2027/2/23", "23.02.2027", "2/23/27", "20270223", "2027年2月23日"),
        *("23-Feb-27", "Tuesday, 23rd of February 2027", "February 23, 2027 4:00 PM (GMT+1)"),
        *("2027-02-23 23:30", date(2027, 2, 23), datetime(2027, 2, 23, 9)),
    ],
)
def test_a_plain_date_never_gains_a_time(written):
    assert read_dates([written], "") == ["2027-02-23"]


def test_a_moment_keeps_its_offset():
    moments = ["2027-03-01T10:00:00-10:00", "2027-03-01T10:00:00+00:00Z"]
    assert read_dates(moments, "") == [moments[0], "2027-03-01T10:00:00+00:00"]


def test_nothing_is_invented():
    written = ["", None, "March 2027", "3 March", "2027", "last spring", "2027-02-30", "31/31/27"]
    assert read_dates(written, "") == ["", "", "2027-03", None, None, None, None, None]


def test_one_date_settles_the_order_but_not_that_of_iso_dates():
    assert read_dates(["03/04/2027", "4/23/2027"], "")[0] == "2027-03-04"
    dates = read_dates(["03/04/2027", "2027-03-04", "23/4/2027"], "")
    assert dates == ["2027-04-03", "2027-03-04", "2027-04-23"]


@pytest.mark.parametrize("others", [[], ["2027-01-23"], ["23/01/2027", "01/23/2027"]])
def test_an_unsettled_order_is_asked_for(others):
    with pytest.raises(Ambiguous, match=r"03/04/2027.*--day-first or --month-first"):
        read_dates(["03/04/2027", *others], "")
    assert read_dates(["03/04/2027", *others], "day-first")[0] == "2027-04-03"
    assert read_dates(["03/04/2027", *others], "month-first")[0] == "2027-03-04"
