"""Input files that only a Spark Connect client has. The server gets a copy for the length of the run."""

from pathlib import Path
from tempfile import gettempdir
from uuid import uuid4

from pyspark.sql import SparkSession

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.server import server_location, server_sees
from intertx_spark.readers.inputs import Inputs
from intertx_spark.sessions import current_run, is_connect, is_one_machine, on_server

_ADVICE = "Put the input where the server can read it, or give a table or a DataFrame."


class _Uploaded(LocalLocation):
    """We read the client's file, and messages name it. Spark reads the copy, at the same path below `root`."""

    def __init__(self, path: Path, root: str) -> None:
        super().__init__(path)
        self._root, self.plain_uri = root, f"{root}{path.as_posix()}"

    def _at(self, path: Path) -> LocalLocation:
        return _Uploaded(path, self._root)


def readable_by_spark(spark: SparkSession, inputs: Inputs) -> Inputs:
    roots = [root for root in inputs.roots if isinstance(root, LocalLocation)]
    if not (is_connect(spark) and roots):
        return inputs
    files = [file for file in inputs.files if isinstance(file, LocalLocation)]
    if server_sees(spark, list(files)):
        return inputs
    if (size := sum(file.size() for file in files)) > limits.UPLOAD_BYTES:
        raise IntertxError(
            f"The Spark Connect server cannot see {roots[0]}, and the input's {size / 2**20:,.0f} MiB are over the "
            f"limit of {limits.UPLOAD_BYTES / 2**20:,.0f} MiB for a copy. {_ADVICE}"
        )
    run = current_run()
    if not (run.scratch or is_one_machine(spark)):
        raise IntertxError(
            f"The Spark Connect server cannot see {roots[0]}. Give scratch, a folder for a copy. {_ADVICE}"
        )
    folder = server_location(run.scratch or on_server(spark, gettempdir), spark) / f"intertx-{uuid4().hex}"
    copies = {folder / file.path.as_posix().lstrip("/"): file.read_bytes() for file in files}

    def write() -> None:
        for copy, content in copies.items():
            copy.parent.make_dirs()
            copy.write_bytes(content)

    run.undo_later(folder.delete)
    folder.nearby(write)
    copies.clear()
    return Inputs([_Uploaded(root.path, folder.plain_uri) for root in roots])
