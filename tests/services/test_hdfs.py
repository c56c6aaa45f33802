"""Permissions, and HDFS as the default file system."""

import pytest

from intertx_spark.cli.main import main
from tests.services.saves import FLAGS, log, names


def forbid(spark, entry):
    entry._system.setPermission(entry._path, spark._jvm.org.apache.hadoop.fs.permission.FsPermission("000"))


def refusal(capsys, *arguments):
    assert main(list(map(str, arguments))) == 2
    said = " ".join(capsys.readouterr().err.split())
    assert "Traceback" not in said and "at org.apache" not in said
    return said


def test_a_plain_path_is_in_the_users_home_on_hdfs(folder):
    (folder / "in.csv").write_bytes(log())
    assert main(["mine", f"{folder.name}/in.csv", *FLAGS, "--output", f"{folder.name}/out"]) == 0
    assert "summary.json" in names(folder / "out")


@pytest.mark.parametrize(("output", "cause"), [("/forbidden/out", "Permission denied"), ("{}/file/out", "directory")])
def test_an_output_that_cannot_be_written_is_refused_before_the_input_is_read(folder, capsys, output, cause):
    (folder / "file").write_bytes(b"data")
    said = refusal(capsys, "mine", folder / "missing.csv", *FLAGS, "--output", output.format(folder))
    assert "cannot be written" in said and cause in said
    assert names(folder) == {"file"}


@pytest.mark.parametrize(
    ("forbidden", "given"), [("in/a.csv", "in/a.csv"), ("in", "in"), ("in", "in/a.csv"), ("in", "*/*.csv")]
)
def test_a_forbidden_input_is_refused(spark, folder, capsys, forbidden, given):
    (folder / "in/a.csv").write_bytes(log())
    forbid(spark, folder / forbidden)
    assert "Permission denied" in refusal(capsys, "mine", folder / given, *FLAGS, "--output", folder / "out")
