import errno
import io
import json
import traceback

import pandas as pd
import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

import intertx_spark as itx
from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.paths import location
from intertx_spark.options import Options
from intertx_spark.readers import sources
from intertx_spark.readers.inputs import Inputs
from intertx_spark.sql.settings import with_setting
from intertx_spark.storage.manifest import staging_folder
from tests.mounts import mounted

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": pd.DataFrame.to_parquet,
    "orc": pd.DataFrame.to_orc,
    "dat": lambda frame, path: frame.to_csv(path, index=False, header=False),
}
FORMATS = pytest.mark.parametrize("suffix", WRITERS)


def write(folder, suffix, *names):
    for name in names:
        WRITERS[suffix](pd.DataFrame({"items": [str(name)]}), folder / f"{name}.{suffix}")


def frame_of(spark, source, **options):
    return sources.read(spark, source, Options.parse({"items": "items", **options})).frame


def names(*paths):
    return [file.name for file in Inputs.find(None, paths).files]


def after_listing(monkeypatch, change):
    uris = Inputs.uris
    monkeypatch.setattr(Inputs, "uris", lambda *arguments: (change(), uris(*arguments))[1])


@FORMATS
def test_a_file_that_arrives_after_the_listing_is_not_read(spark, tmp_path, monkeypatch, suffix):
    write(tmp_path, suffix, "a", "b [1]")
    after_listing(monkeypatch, lambda: write(tmp_path, suffix, "late"))
    assert frame_of(spark, tmp_path).count() == 2


@FORMATS
def test_a_file_that_vanishes_fails_whatever_the_session_ignores(spark, tmp_path, suffix):
    write(tmp_path, suffix, "a", "b")
    with (
        with_setting(spark, "spark.sql.files.ignoreMissingFiles", "true"),
        with_setting(spark, "spark.sql.files.ignoreCorruptFiles", "true"),
    ):
        frame = frame_of(spark, tmp_path)
        (tmp_path / f"b.{suffix}").unlink()
        with pytest.raises((PySparkException, Py4JJavaError), match=rf"b\.{suffix}"):
            frame.collect()


def test_a_file_that_vanishes_while_spark_opens_the_input(tmp_path):
    write(tmp_path, "csv", "a", "b")
    inputs = Inputs.find(None, [tmp_path])
    (tmp_path / "b.csv").unlink()
    with pytest.raises(RunFailure, match=r"b\.csv was removed"):
        inputs.check_still_there()


@pytest.mark.parametrize("suffix", ["parquet", "orc", "json"])
def test_files_on_a_hadoop_file_system(spark, tmp_path, suffix):
    for shop in ("007", "7"):
        (tmp_path / f"shop={shop}").mkdir()
        write(tmp_path / f"shop={shop}", suffix, "a b%20")
    with mounted(spark, tmp_path) as root:
        assert sorted(row.shop for row in frame_of(spark, f"{root}/data", series="shop").collect()) == ["007", "7"]
        (tmp_path / "shop=7" / f"cut.{suffix}").write_text("{")
        with pytest.raises(IntertxError, match=rf"cut\.{suffix}"):
            frame_of(spark, f"{root}/data")


def test_many_files_start_no_listing_job(spark, tmp_path):
    write(tmp_path, "csv", *range(40))
    tracker = spark.sparkContext.statusTracker()
    before, settings = set(tracker.getJobIdsForGroup()), spark.conf.get(next(iter(sources._NO_LISTING_JOB)))
    assert len(frame_of(spark, tmp_path).inputFiles()) == 40
    assert set(tracker.getJobIdsForGroup()) <= before
    assert spark.conf.get(next(iter(sources._NO_LISTING_JOB))) == settings


def test_the_names_skipped_are_sparks(spark, tmp_path):
    for name in ("a.csv", "b.csv._COPYING_", ".c.csv", "_d.csv", "_e=1.csv", "f.csv.tmp"):
        (tmp_path / name).write_text("items\n1\n")
    assert names(tmp_path) == names(tmp_path / "*") == ["_e=1.csv", "a.csv", "f.csv.tmp"]
    assert sorted(path.rpartition("/")[2] for path in spark.read.text(str(tmp_path)).inputFiles()) == names(tmp_path)


def test_a_streams_folder_holds_only_what_it_committed(spark, tmp_path):
    (tmp_path / "in").mkdir()
    write(tmp_path / "in", "json", "a")
    stream = spark.readStream.schema("items string").json(str(tmp_path / "in")).writeStream.trigger(availableNow=True)
    stream.start(str(tmp_path / "out"), "parquet", checkpointLocation=str(tmp_path / "state")).awaitTermination()
    write(tmp_path / "out", "parquet", "left-by-a-failed-batch")
    assert [row["items"] for row in frame_of(spark, tmp_path / "out").collect()] == ["a"]


def test_results_inside_the_input_are_passed_over(spark, tmp_path):
    pd.DataFrame({"t": range(9), "item": list("abc") * 3}).to_csv(tmp_path / "x.csv", index=False)
    result = tmp_path / "out"
    itx.mine(tmp_path, time="t", items="item", maxspan=1, min_count=2).save(result)
    assert names(tmp_path) == names(tmp_path / "*") == ["x.csv"]
    assert names(result / "rules")
    # This is how the folder looks while a result is being put in place.
    staging = staging_folder(location(result), "0" * 32)
    staging.make_dirs()
    location(result / "summary.json").move_to(staging / "summary.json")
    assert names(tmp_path) == ["x.csv"]


def test_data_may_be_called_summary(tmp_path):
    (tmp_path / "day").mkdir()
    (tmp_path / "day" / "summary.json").write_text(json.dumps({"format_version": 1, "items": "a"}))
    assert names(tmp_path) == ["summary.json"]


@FORMATS
@pytest.mark.parametrize(
    ("failure", "raised"), [(TimeoutError("timed out"), OSError), (OSError(errno.EACCES, "denied"), IntertxError)]
)
def test_only_a_bad_path_is_bad_input(spark, tmp_path, monkeypatch, suffix, failure, raised):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise failure

    write(tmp_path, suffix, "a")
    monkeypatch.setattr(LocalLocation, "open", lambda file: Failing(file.path.read_bytes()))
    with pytest.raises(raised, match=r"timed out|denied"):
        frame_of(spark, tmp_path)


def test_a_failure_in_spark_keeps_its_cause_and_no_credential(spark, monkeypatch):
    def fail(*_):
        cause = spark._jvm.java.net.SocketTimeoutException("Read timed out for " + secret)
        future = spark._jvm.java.util.concurrent.CompletableFuture()
        future.completeExceptionally(cause)
        future.get()

    secret = "hunter2"
    monkeypatch.setattr(sources, "_open_stored", fail)
    with pytest.raises(RunFailure, match="SocketTimeoutException: Read timed out") as failure:
        frame_of(spark, None, format="jdbc", reader_options={"password": secret})
    assert secret not in "".join(traceback.format_exception(failure.value))
