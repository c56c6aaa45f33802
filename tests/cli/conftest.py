from types import SimpleNamespace

import pytest

from intertx_spark.cli.main import main
from intertx_spark.sessions import is_connect


@pytest.fixture
def intertx(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder, as if piped."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def spark_flags(request, spark):
    """What makes a command use the tests' session."""
    return ["--remote", request.getfixturevalue("remote")] if is_connect(spark) else []
