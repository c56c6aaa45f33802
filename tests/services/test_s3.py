from intertx_spark.cli.main import main
from tests.services.saves import FLAGS


def test_a_missing_bucket_is_bad_input(folder, capsys):
    assert main(["mine", f"{folder}/in.csv", *FLAGS, "--output", "s3a://no-such-bucket/out"]) == 2
    assert "no-such-bucket/out cannot be written" in " ".join(capsys.readouterr().err.split())
