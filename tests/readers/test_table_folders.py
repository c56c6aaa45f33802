"""A table's folder is never read as plain files. tests/tables has the real tables."""

import pandas as pd
import pytest

import intertx_spark as itx

LOGS = {"Delta": "_delta_log/00000000000000000000.json", "Iceberg": "metadata/v1.metadata.json", "Hudi": ".hoodie/x"}


def table(folder, log):
    for file in folder / log, folder / "data/part.parquet":
        file.parent.mkdir(parents=True)
        pd.DataFrame({"item": ["deleted"]}).to_parquet(file)
    return folder


def refusal(source, **options):
    with pytest.raises(itx.IntertxError) as caught:
        itx.mine(source, items="item", min_count=1, **options)
    return str(caught.value)


@pytest.mark.parametrize("kind", LOGS)
def test_no_path_reads_a_tables_files_as_they_are(spark, tmp_path, kind):
    root = table(tmp_path / "sales", LOGS[kind])
    for source in tmp_path, root / "data", root / "data/part.parquet", root / "*/*.parquet", [root, root / "data"]:
        assert f"{root} holds a table in the {kind} format" in refusal(source)
    assert "deleted rows" in refusal(root, format="parquet")
    assert {"Delta": "io.delta:", "Iceberg": "org.apache.iceberg:", "Hudi": "format=hudi"}[kind] in refusal(root)


def test_a_catalogs_iceberg_folder_needs_its_name(spark, tmp_path):
    file = "metadata/00001-0b1c2d3e-0b1c-2d3e-4f5a-0b1c2d3e4f5a.metadata.json"
    assert "Give its name with table" in refusal(table(tmp_path, file))
    assert "org.apache.iceberg:" in refusal(tmp_path / file)


def test_a_folder_named_metadata_is_no_table(spark, tmp_path):
    assert itx.mine(table(tmp_path, "metadata/more.parquet"), items="item", min_count=1).summary["rows"] == 2
