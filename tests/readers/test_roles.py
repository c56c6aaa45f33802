import pytest

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.roles import Role, column_roles, with_real_names


def test_sql_names_columns_but_its_text_and_functions_do_not():
    options = Options(items=("kind",), derive={"kind": "upper(`a``b.c`)"}, where="n >= 2 AND kind != 'note' -- late")
    roles = column_roles(options)
    assert roles["a`b.c"] == Role.SQL
    assert roles["n"] == Role.SQL | Role.ARITHMETIC
    assert not {"kind", "upper", "note", "late"} & roles.keys()


def test_names_are_matched_loosely_and_derived_ones_left_alone():
    options = Options(time="day", items=("made",), space={"LAT": 1}, derive={"made": "1"})
    real = with_real_names(options, [" Day ", "lat"])
    assert (real.time, real.items, real.space) == (" Day ", ("made",), {"lat": 1})


def test_a_missing_column_lists_those_present():
    with pytest.raises(IntertxError, match=r"time names the column 'dya'.*Did you mean 'day'.*day, item"):
        with_real_names(Options(time="dya"), ["day", "item"])


def test_a_name_that_two_columns_have_is_refused():
    with pytest.raises(IntertxError, match="2 such columns"):
        with_real_names(Options(time="day"), ["day", "DAY"])
