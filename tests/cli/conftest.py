from types import SimpleNamespace

import pytest

from intertx_spark.cli.main import main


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
