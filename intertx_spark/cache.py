"""The folder in which a machine keeps compiled code from run to run."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path


def _candidate_roots() -> list[Path]:
    chosen = [Path(os.environ["NUMBA_CACHE_DIR"])] if os.environ.get("NUMBA_CACHE_DIR") else []
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    # Not tempfile's folder, which is a command's scratch folder while its JVM starts.
    temporary = [Path(folder) for folder in (os.environ.get("TMPDIR"), "/tmp") if folder]
    return [root / f"intertx-{os.getuid()}" for root in (*chosen, user_cache, *temporary)]


def private_folder() -> Path | None:
    """None if nothing is writable."""
    for root in _candidate_roots():
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code that we run, so it must not be a folder that someone else made for us.
            if root.lstat().st_uid == os.getuid() and os.access(root, os.W_OK):
                return root
    return None


@cache
def cache_folder() -> Path | None:
    """The folder for this version of the kernels.

    Numba notices edits to a kernel's own file only, not to those of the kernels it calls, so the name covers all.
    """
    kernels = files(__package__) / "kernels"
    sources = sorted((file for file in kernels.iterdir() if file.name.endswith(".py")), key=str)
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    with suppress(OSError):
        if root := private_folder():
            (folder := root / f"{digest}-numba-{version('numba')}").mkdir(exist_ok=True)
            return folder
    return None


def never_compiled() -> bool:
    return not ((folder := cache_folder()) and any(folder.glob("windows.*.nbi")))
