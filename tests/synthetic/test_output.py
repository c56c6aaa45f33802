import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from intertx_spark import IntertxError
from intertx_spark.errors import RunFailure
from intertx_spark.fs.paths import location
from intertx_spark.synthetic import Recipe, generate, output
from intertx_spark.synthetic.chunks import CHUNK_STEPS


def test_rows_do_not_depend_on_partitioning(spark):
    one, three = (generate(spark, transactions=2 * CHUNK_STEPS + 9, partitions=count) for count in (1, 3))
    assert one.dtypes == [("t", "bigint"), ("items", "array<int>")]
    assert_df_equality(one.where("t % 32 = 0"), three.where("t % 32 = 0"))


def test_a_data_set_is_replaced_only_on_request_and_only_by_a_whole_one(spark, tmp_path, monkeypatch):
    folder = location(tmp_path / "data [1]")
    output.write(spark, Recipe.parse({"transactions": CHUNK_STEPS + 1}), folder)
    first = pq.read_table(folder.path)
    assert first.num_rows == CHUNK_STEPS + 1
    assert first["items"].type.value_type == pa.int32()

    short = Recipe.parse({"transactions": 10})
    with pytest.raises(IntertxError, match="add --overwrite"):
        output.write(spark, short, folder)

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RunFailure, match="No space left"):
        patch.setattr(output, "generate", full_disk)
        output.write(spark, short, folder, overwrite=True)
    assert pq.read_table(folder.path) == first

    output.write(spark, short, folder, overwrite=True)
    assert pq.read_table(folder.path) == first[:10]


@pytest.mark.parametrize("names", [["notes.txt"], ["generated-0.parquet"], [output.RECIPE_FILE, "part-0.parquet"]])
def test_other_files_are_never_replaced(tmp_path, names):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(IntertxError, match=f"did not write .{names[-1]}"):
        output.check_output(location(tmp_path), overwrite=True)
    with pytest.raises(IntertxError, match="is a file"):
        output.check_output(location(tmp_path / names[0]), overwrite=True)


def test_a_data_set_of_the_first_release_is_replaced(spark, tmp_path):
    old = [output.RECIPE_FILE, "_SUCCESS", "generated-000000.parquet", "generated-000001.parquet"]
    for name in [*old, ".generated-000000.parquet.crc"]:
        (tmp_path / name).touch()
    (tmp_path / f"_generating-{'0' * 32}").mkdir()
    output.write(spark, Recipe.parse({"transactions": 10}), location(tmp_path), overwrite=True)
    assert {file.name for file in tmp_path.iterdir()} == set(old[:3])
    assert spark.read.parquet(str(tmp_path)).count() == 10


def test_a_result_in_the_middle_of_its_commit_is_never_replaced(tmp_path):
    (staging := tmp_path / f"_staging-{'0' * 32}").mkdir()
    output.check_output(location(tmp_path), overwrite=False)
    (staging / "summary.json").touch()
    with pytest.raises(IntertxError, match="did not write"):
        output.check_output(location(tmp_path), overwrite=True)
