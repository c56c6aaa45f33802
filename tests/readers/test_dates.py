import pytest

from intertx_spark.readers.types import dates
from intertx_spark.readers.types.dates import DAY_FIRST, MONTH_FIRST, DateFormat

AS_WRITTEN = {
    "2024-03-10 02:30:00": "2024-03-10 02:30:00",  # an hour that the session's zone does not have
    "2024-1-5T8:30": "2024-01-05 08:30:00",
    "2024/01/31 23:59:59,25": "2024-01-31 23:59:59.25",
    "2024-02": "2024-02-01 00:00:00",
    "31.01.2024": "2024-01-31 00:00:00",
    "2/1/24 12:05 am": "2024-01-02 00:05:00",
    "2-1-99 1:05:09 PM": "1999-01-02 13:05:09",
    "2/1/2024 12:05PM": "2024-01-02 12:05:00",
    "2/1/2024 13:05:09 PM": "2024-01-02 13:05:09",
    "2/1/2024 22:11 AM": "2024-01-02 22:11:00",
    "2/1/2024 00:10 PM": "2024-01-02 12:10:00",
    "2024-07-01T11:10:09.5PM +02:00": "2024-07-01 23:10:09.5",
    "2/1/2024 25:00 PM": None,
    "2024-01-01 10:00|Nowhere": None,
    "2024/02": "2024-02-01 00:00:00",
    "31 Jan 2024": "2024-01-31 00:00:00",
    "05-sep-24 10:00": "2024-09-05 10:00:00",
    "Monday, March 4th, 2024": "2024-03-04 00:00:00",
    "Dec 25 2023": "2023-12-25 00:00:00",
    "May 2024": "2024-05-01 00:00:00",
    "2024-07-01T12:00Z": "2024-07-01 14:00:00",
    "Mon, 01 Jul 2024 12:00:00 -0130": "2024-07-01 15:30:00",
    **dict.fromkeys(["2024-02-30", "01/13/2024", "2024", "12:30", "2024-01-01 25:00", "2024-01-01 x", "Total", ""]),
}


def parsed(spark, values, sql):
    return [
        row[0] for row in spark.createDataFrame([(value,) for value in values], "v string").selectExpr(sql).collect()
    ]


def test_spellings(spark):
    sql = DateFormat("timestamp_ntz", DAY_FIRST).parsed("v", "Europe/Paris")
    assert dict(zip(AS_WRITTEN, parsed(spark, AS_WRITTEN, f"string({sql})"), strict=True)) == AS_WRITTEN


def test_values_without_a_zone_among_those_with_one_are_in_the_given_zone(spark):
    values = ["1970-01-01T00:01:00Z", "1970-01-01 01:02 +01", "01/01/1970", "02/01/1970"]
    sql = DateFormat.of(values, None).parsed("v", "Europe/Paris")
    assert parsed(spark, values, f"unix_seconds({sql})") == [60, 120, -3600, None]


def test_patterns(spark):
    plain = f"string({dates.by_pattern('v', 'dd,MM,yyyy HH')})"
    assert parsed(spark, ["10,03,2024 02", "1,3,2024 02", None], plain) == ["2024-03-10 02:00:00", None, None]
    zoned = f"unix_seconds({dates.by_pattern('v', 'yyyyMMdd HH XXX')})"
    assert parsed(spark, ["19700101 02 +01:00", "19700101 02 +01:00 x"], zoned) == [3600, None]


@pytest.mark.parametrize(
    ("values", "order"),
    [(["1/2/2024", "13/2/2024"], DAY_FIRST), (["2-13-24 10:00"], MONTH_FIRST), (["1/2/2024", "2013-01-02"], None)],
)
def test_order(values, order):
    assert dates.proven_order(values) == order


@pytest.mark.parametrize(
    ("value", "kind"),
    [("2024-01-31", "date"), ("31-Jan-24 1:00 pm", "timestamp_ntz"), ("2024-01-31 10:00:00-05", "timestamp")],
)
def test_types(value, kind):
    assert DateFormat.of([value], None).type == kind
