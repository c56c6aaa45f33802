import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from intertx_spark.errors import IntertxError
from intertx_spark.fs.credentials import redact
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.paths import location
from tests.mounts import mounted

ODD_NAME = "a b%20[1]{x,y}*?#é"


@pytest.fixture
def mount(spark, tmp_path):
    with mounted(spark, tmp_path) as root:
        yield root


@pytest.fixture(params=["local", pytest.param("hadoop", marks=pytest.mark.spark)])
def folder(request, tmp_path):
    if request.param == "local":
        return location(tmp_path)
    return location(request.getfixturevalue("mount") + "/data", request.getfixturevalue("spark"))


def test_files_are_written_listed_moved_and_deleted(folder):
    inner = folder / ODD_NAME / "deep"
    assert (inner.exists(), inner.is_dir(), inner.children()) == (False, False, [])
    inner.make_dirs()
    (inner / "b").write_bytes(b"new")
    (inner / "a").write_bytes(b"older")
    assert [(child.name, child.size(), child.is_dir()) for child in inner.children()] == [
        ("a", 5, False),
        ("b", 3, False),
    ]
    assert (inner / "a").children() == []
    (inner / "b").move_to(inner / "a")
    assert inner.children() == [inner / "a"]
    with pytest.raises(OSError):
        (inner / "b").move_to(inner / "a")
    assert (inner / "a").read_bytes() == b"new"
    inner.parent.delete()
    inner.parent.delete()
    assert folder.children() == []
    with pytest.raises(FileNotFoundError):
        (inner / "a").open()


def test_an_open_file_seeks(folder):
    content = bytes(range(256)) * 17_000
    (folder / "big").write_bytes(content)
    with (folder / "big").open() as file:
        file.seek(-3, io.SEEK_END)
        assert (file.read(10), file.read(1), file.tell()) == (content[-3:], b"", len(content))
        file.seek(7)
        assert file.read() == content[7:]


def test_patterns_match_and_existing_names_mean_themselves(folder):
    for name in ["x[1]/d1/a.csv", "x[1]/d2/a.csv", "x[1]/d2/b.txt", "x1/d1/a.csv"]:
        (folder / name).parent.make_dirs()
        (folder / name).write_bytes(b"")
    base = folder / "x[1]"
    assert base.glob() == [base]
    assert (base / "*/a.csv").glob() == [base / "d1/a.csv", base / "d2/a.csv"]
    assert (base / "d[^1]/?.{csv,txt}").glob() == [base / "d2/a.csv", base / "d2/b.txt"]
    assert (base / "none/*").glob() == []


def test_spark_reads_exactly_the_named_file(folder, spark):
    file = folder / ODD_NAME / f"{ODD_NAME}.parquet"
    file.parent.make_dirs()
    with file.create() as sink:
        pq.write_table(pa.table({"n": [7]}), sink)
    assert [row.n for row in spark.read.parquet(file.uri).collect()] == [7]


def test_a_bare_path_follows_the_default_file_system(spark, mount, tmp_path):
    (tmp_path / "here").touch()
    assert isinstance(location(tmp_path, spark), LocalLocation)
    spark.conf.set("fs.defaultFS", mount)
    try:
        assert location("/data/here", spark).exists()
        assert location(tmp_path.as_uri(), spark) == location(tmp_path)
    finally:
        spark.conf.unset("fs.defaultFS")


def test_file_uris_are_read_encoded_or_not(tmp_path):
    for name in ["a b", "c%20d"]:
        (tmp_path / name).mkdir()
        assert location((tmp_path / name / "new").as_uri()) == location(tmp_path / name / "new")
        assert location(f"file:{tmp_path / name}") == location(tmp_path / name)


def test_unusable_paths_are_refused_without_their_credentials(spark):
    with pytest.raises(IntertxError, match="is empty"):
        location("")
    for session, message in [(None, "needs Spark"), (spark, "connector")]:
        with pytest.raises(IntertxError, match=message) as caught:
            location("nosuchfs://me:hunter2@store/x?sig=hunter2", session)
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3a://key:se/cr+et@bucket/a", "s3a://bucket/a"),
        ("ftp://me:p@ss@host/a and ftp://token@host/b", "ftp://host/a and ftp://host/b"),
        ("cannot read 'wasbs://host/a?sig=x&se=1' today", "cannot read 'wasbs://host/a' today"),
        ("jdbc:postgresql://host:5432/db?user=a&password=b@c", "jdbc:postgresql://host:5432/db"),
        ("jdbc:sqlserver://host;user=a;password={b c}", "jdbc:sqlserver://host"),
        ("jdbc:sqlserver://host:1433;user=a@b;password=c", "jdbc:sqlserver://host:1433"),
        ("jdbc:oracle:thin:me/secret@host:1521/db", "jdbc:oracle:thin:@host:1521/db"),
        ("abfss://logs@lake.dfs.example/a?sig=x", "abfss://logs@lake.dfs.example/a"),
        ("wasb://$root@lake/a and WASBS://my-logs@lake/b", "wasb://$root@lake/a and WASBS://my-logs@lake/b"),
        ("abfs://me:secret@lake/a", "abfs://lake/a"),
        ("hdfs://host:8020/mail/a@b.csv", "hdfs://host:8020/mail/a@b.csv"),
        ("Is it data/a@1?.csv?", "Is it data/a@1?.csv?"),
    ],
)
def test_redact(text, expected):
    assert redact(text) == expected
