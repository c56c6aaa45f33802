"""The JVM here is only told that it is a cluster's driver. tests/services has a real one."""

import pytest

import intertx_spark as itx
from intertx_spark.cli.main import main
from tests.mounts import mounted
from tests.storage.editions import assert_tidy, save_edition

YARN = {"spark.submit.deployMode": "cluster"}
KUBERNETES = {"spark.submit.deployMode": "client", "spark.kubernetes.submitInDriver": "true"}


@pytest.fixture
def submitted(spark, monkeypatch):
    system = spark._jvm.System
    before = system.getProperties().clone()

    def submit(settings):
        monkeypatch.setenv("PYSPARK_GATEWAY_PORT", str(spark.sparkContext._gateway.gateway_parameters.port))
        for name, value in settings.items():
            system.setProperty(name, value)

    yield submit
    system.setProperties(before)


def test_nothing_is_written_to_the_drivers_container(spark, submitted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = spark.createDataFrame([(0, "a"), (1, "b")], "t int, x string")
    with itx.mine(rows, time="t", items="x", maxspan=1, min_count=1) as model:
        model.save(tmp_path / "model")
        submitted(YARN)
        with pytest.raises(itx.IntertxError, match="vanishes with it"):
            model.save(tmp_path / "out")
    # The input is missing, so these fail as they should only if the output is checked first.
    commands = ["mine missing.csv --time t --items x --maxspan 1 --min-count 1"]
    commands += ["evaluate model missing.csv", "predict model missing.csv", "explain model a@0=>b@1 missing.csv"]
    commands += ["show model", "report model", "compare model model", "generate --transactions 10"]
    for command in commands:
        assert main([*command.split(), "--output", "out.csv"]) == 2
        assert "vanishes with it" in " ".join(capsys.readouterr().err.split()), command
    assert [entry.name for entry in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("settings", [YARN, KUBERNETES])
def test_a_mounted_folder_is_written_by_its_uri(spark, submitted, tmp_path, settings):
    submitted(settings)
    with pytest.raises(itx.IntertxError, match="cluster deploy mode"):
        save_edition(tmp_path, 1, spark)
    with mounted(spark, tmp_path) as root:
        save_edition(f"{root}/data", 1, spark)
    assert_tidy(tmp_path, 1)


def test_client_mode_writes_to_a_local_path(spark, submitted, tmp_path):
    submitted({"spark.submit.deployMode": "client"})
    save_edition(tmp_path, 1, spark)
    assert_tidy(tmp_path, 1)
