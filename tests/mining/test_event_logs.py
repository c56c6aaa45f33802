"""Sparse logs: ranges from 0, and the advice that they get."""

from tests.support.in_memory import mine_rows, records


def test_a_range_from_0_takes_in_the_same_step_but_not_the_item_itself():
    rows = [(0, (1000 * n + gap,), [item]) for n in range(20) for item, gap in (("A", 0), ("B", 30 * (n % 2)))]
    job, result = mine_rows(rows, {"within": "0..60", "min_count": 5, "min_confidence": 0.9, "max_length": 2})
    assert {rule["rule"]: rule["freq"] for rule in records(job, result, "rules")} == {"A@0 => B@0..60": 20}


def test_skipping_holes_is_advised_for_closed_days_and_not_for_logs():
    def advises(times, window):
        notes = mine_rows([(0, (time,), ["a"]) for time in times], {"min_count": 2, **window})[1].summary["notes"]
        return "holes=skip" in " ".join(notes)

    assert advises([day for day in range(70) if day % 7 < 5], {"maxspan": 1})
    assert not advises(range(0, 10**6, 50_000), {"within": "1..60"})
    assert not advises(range(0, 10**6, 50_000), {"maxspan": 60})
