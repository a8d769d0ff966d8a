import datetime

import polars as pl
import pytest

from hccdata.errors import DataError
from hccdata.ingest.dates import read_dates
from hccdata.ingest.tables import TextTable

APRIL_3 = datetime.date(2019, 4, 3)


def table(**columns):
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return TextTable("t.csv", cells, pl.int_range(2, cells.height + 2, eager=True))


@pytest.mark.parametrize(
    "written",
    ["2019-04-03", "2019/4/3", "20190403", "2019-04-03T08:15:00Z", "2019-04-03 00:00:00", "2019年4月3日",
     "03.04.2019", "3-Apr-19", "03APR2019", "April 3rd, 2019", "3 avril 2019", "3 de abril de 2019"],
)  # fmt: skip
def test_spellings_beyond_doubt(written):
    assert read_dates(table(day=[written, None]), "day").to_list() == [APRIL_3, None]


def test_other_dates_or_the_setting_settle_the_order():
    assert read_dates(table(day=["03/04/2019", "25/04/2019"]), "day")[0] == APRIL_3
    assert read_dates(table(day=["4/3/2019 2:30 PM"], end=["4/25/2020"]), "day", beside=["end"])[0] == APRIL_3
    assert read_dates(table(day=["03/04/19"]), "day", "day_first")[0] == APRIL_3


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2019"], "ambiguous. Add `date_order: day_first` or `date_order: month_first`"),
        (["19/04/03"], "`date_order: year_first`"),
        (["25/04/2019", "26/04/2019", "04/27/2019"], 'row 4, column "day": "04/27/2019" is no date when'),
        (["2019-02-30"], "is not a date"),
        (["43558"], "day number"),
    ],
)
def test_doubtful_dates_are_refused(cells, message):
    with pytest.raises(DataError, match=message):
        read_dates(table(day=cells), "day")
