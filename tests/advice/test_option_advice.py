"""Options that do not go together: what the message says to do is accepted."""

import pytest

from intertx_spark.cli.job import make_job, read_job_file
from intertx_spark.options import Options
from intertx_spark.options.checks import check_threshold, check_together
from tests.support.advice import refusal

TIMED = {"time": "t"}
PERIODS = {"time": "t", "period": 7}


def checked(**given):
    options = Options.parse({"items": "i", "min_support": 0.1} | given)
    check_together(options)
    check_threshold(options)
    return options


# The options, the advice, and each way to follow it. None leaves an option out.
CONFLICTS = [
    ({"format": "orc", "delimiter": ";"}, "Leave it out", [{"delimiter": None}]),
    ({"items": None, "item_separator": ";"}, "Name that column", [{"items": "i"}]),
    ({"maxspan": 2}, "Name a time column", [TIMED]),
    (TIMED | {"maxspan": [1, 2]}, "one number, or one for each", [{"maxspan": 1}, {"space": "x:1"}]),
    ({"basket": "b", "maxspan": 1} | TIMED, "time and series without basket", [{"basket": None, "series": "s"}]),
    ({"step": "1d"}, "Name the time column", [TIMED]),
    (TIMED | {"until": "end", "holes": "skip"}, "no basket and no holes=skip", [{"holes": None}]),
    (TIMED | {"max_basket_size": 9}, "needs basket, or no time", [{"basket": "b"}, {"time": None}]),
    ({"changes": {"x": 1}}, "needs time and no basket", [TIMED]),
    (TIMED | {"flat": True}, "flat needs changes", [{"changes": {"x": 1}}]),
    ({"by": "b"}, "categories, flags, bins and changes. Give one", [{"categories": "c"}, {"flags": "f"}]),
    (TIMED | {"aggregate": "x:sum"}, "Add it to one of them", [{"bins": "x=1"}, {"changes": {"x": 1}}]),
    (TIMED | {"space": "t:1"}, "Name each dimension once", [{"space": None}]),
    (TIMED | {"within": "1..2", "maxspan": 2}, "one of the two", [{"within": None}, {"maxspan": None}]),
    (TIMED | {"region": "t > 1", "within": "1..2"}, "maxspan, and no within", [{"within": None, "maxspan": 2}]),
    (TIMED | {"within": "1..2", "space": "x:1"}, "each of t, x, with commas", [{"within": "1..2,0..1"}]),
    (TIMED | {"within": "-1..2"}, "Start the range at 0", [{"within": "0..2"}]),
    (TIMED | {"within": "0..0"}, "a wider range", [{"within": "0..1"}]),
    (PERIODS | {"weights": [1], "half_life": 2}, "one of the two", [{"weights": None}, {"half_life": None}]),
    (TIMED | {"half_life": 2}, "needs period, such as 1mo", [{"period": "1mo"}]),
    (PERIODS | {"partition_column": "d"}, "or leave it out", [{"lookback": 1}, {"partition_column": None}]),
    ({"weight": "w", "min_count": 2, "min_support": None}, "Use min_support", [{"min_count": None, "min_support": 1}]),
    (TIMED | {"weight": "w"}, "use period with weights", [{"basket": "b"}, {"weight": None, "half_life": 2} | PERIODS]),
    (TIMED | {"period": "1d", "step": "1w"}, "at least as long as the step", [{"period": "1w"}]),
    ({"level": 1}, "needs hierarchy", [{"hierarchy": {"tea": "drink"}}]),
    ({"holdout_from": 5}, "needs a time column", [TIMED]),
    ({"min_count": 2}, "one of the two", [{"min_count": None}, {"min_support": None}]),
    ({"min_support": None}, "such as 0.01", [{"min_support": 0.01}, {"min_count": 2}, {"top_k": 5}]),
    ({"min_support": 20}, "for a count, use min_count", [{"min_support": None, "min_count": 20}]),
]


@pytest.mark.parametrize(("given", "advice", "ways"), CONFLICTS)
def test_each_way_out_of_a_conflict_leads_to_no_other(given, advice, ways):
    assert advice in refusal(checked, **given)
    for way in ways:
        checked(**given | way)


JOB = {"input": "a.csv", "items": "i", "min_count": 2, "output": "out"}


@pytest.mark.parametrize(
    ("given", "advice", "way", "inputs"),
    [
        ({"table": "sales"}, "one of the two", {"table": None}, ["a.csv"]),
        ({"input": []}, "or give --table", {"table": "sales"}, []),
        ({"input": 7}, "a list of paths", {"input": ["7"]}, ["7"]),
        ({"output": None}, "Give --output DIR", {"output": "out"}, ["a.csv"]),
    ],
)
def test_a_job_is_made_once_its_advice_is_followed(given, advice, way, inputs):
    assert advice in refusal(make_job, JOB | given)
    job = make_job(JOB | given | way)
    assert (job.inputs, job.output) == (inputs, "out")


def test_the_name_that_is_offered_for_a_misspelt_option_is_one(tmp_path):
    file = tmp_path / "job.toml"
    file.write_text("maxspam = 3")
    for message in refusal(read_job_file, file), refusal(Options.parse, {"maxspam": 3}):
        offered = message.partition("Did you mean '")[2].partition("'")[0]
        assert Options.parse({offered: 3}).maxspan == 3
