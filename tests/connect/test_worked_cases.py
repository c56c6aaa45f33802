"""The worked cases over Spark Connect: on the driver and on the executors, with and without `persist`."""

import os
from contextlib import nullcontext

import pytest

import intertx_spark as itx
from intertx_spark.mining.tuning import Tuning
from tests.support.cases import ALGORITHMS, CASES, check_model, frame_of
from tests.support.connect import as_serverless
from tests.support.in_memory import tuned

WAYS = [(execution, server) for execution in ("driver", "cluster") for server in ("persist", "serverless")]
# Each case runs in one of the four ways, or in all with INTERTX_TEST_ALL_CASES, which takes a quarter of an hour.
RUNS = [
    pytest.param(case, *way, id="-".join([case["name"], *way]))
    for at, case in enumerate(CASES)
    for way in (WAYS if os.environ.get("INTERTX_TEST_ALL_CASES") else [WAYS[at % len(WAYS)]])
]


@pytest.mark.parametrize(("case", "execution", "server"), RUNS)
def test_case(spark, tmp_path, case, execution, server):
    algorithm = ALGORITHMS[CASES.index(case) // len(WAYS) % len(ALGORITHMS)]
    options = {"algorithm": algorithm, **case["options"], "execution": execution, "scratch": str(tmp_path)}
    frame = frame_of(spark, case)
    with as_serverless() if server == "serverless" else nullcontext(), tuned(Tuning(blocks=2)):
        if "error" in case:
            with pytest.raises(itx.IntertxError, match=case["error"]):
                itx.mine(frame, **options)
        else:
            model = itx.mine(frame, **options)
            assert model.summary["plan"]["execution"] == execution
            check_model(model, case["expect"])
    assert list(tmp_path.iterdir()) == []
