"""The commit protocol: write files to a staging folder under a lock, then move them into place one by one.

One file, the commit mark, is taken away first and put back last, so it is there only while the files are complete.
Every step can be interrupted and run again. docs/output.md lists the steps.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from posixpath import dirname
from typing import Any, TypeVar

from intertx_spark.fs.locations import Location, new_folders_removed
from intertx_spark.stopping import if_stopped, uninterrupted
from intertx_spark.storage.deploy_mode import check_outlives_driver
from intertx_spark.storage.lock import sole_writer
from intertx_spark.storage.manifest import SUMMARY, Manifest, current_summary, is_staging, read_summary

Staged = TypeVar("Staged")
_REPLACED = "_replaced.json"  # the old commit mark, once it has been moved into the staging folder


def replaced_by(manifest: Manifest, folder: Location) -> Manifest | None:
    """The earlier result, some of whose files may still be there while this one is being moved into place."""
    summary = read_summary(manifest.staging(folder) / _REPLACED)
    return Manifest.of(summary) if summary else None


@dataclass(frozen=True)
class Committer:
    """The changes that only the holder of a folder's lock may make."""

    folder: Location
    confirm_lock: Callable[[], None]

    def commit(self, summary: dict[str, Any]) -> None:
        """Replaces the folder's result with the staged one that `summary` describes."""
        # An interrupted save is finished only now, as the staged tables may have been read from its staging folder.
        if unfinished := self._unfinished():
            staging = unfinished.staging(self.folder)
            self._replace_result(unfinished, [path for path in unfinished.paths() if (staging / path).exists()])
        manifest = Manifest.of(summary)
        staging = manifest.staging(self.folder)
        draft = staging / "_summary.partial"
        draft.write_bytes(json.dumps(summary, indent=2, allow_nan=False).encode() + b"\n")
        self._move(draft, staging / SUMMARY)
        self._replace_result(manifest, manifest.paths())

    def replace_files(self, staging: Location, mark: str, old: set[str], new: Mapping[str, str]) -> None:
        """Deletes the `old` paths and moves the `new` ones into place. `new` maps a staged path to its final path."""
        if (self.folder / mark).exists():
            self._move(self.folder / mark, staging / _REPLACED)
        for path in sorted(old):
            self._delete(self.folder / path)
        subfolders = set(map(dirname, new.values()))
        for name in filter(None, set(map(dirname, old)) - subfolders):
            (self.folder / name).delete_if_empty()
        for name in filter(None, subfolders):
            (self.folder / name).make_dirs()
        for staged, final in {**new, mark: mark}.items():
            self._move(staging / staged, self.folder / final)
        self._discard(staging)

    def discard_staging_folders(self) -> None:
        """Removes what failed saves left behind. A staging folder that holds the current result stays."""
        unfinished = self._unfinished()
        for staging in filter(is_staging, self.folder.children()):
            if not (unfinished and staging == unfinished.staging(self.folder)):
                self._discard(staging)

    def _unfinished(self) -> Manifest | None:
        summary = None if (self.folder / SUMMARY).exists() else current_summary(self.folder)
        return Manifest.of(summary) if summary else None

    def _replace_result(self, new: Manifest, staged_paths: list[str]) -> None:
        in_place = read_summary(self.folder / SUMMARY)
        old = Manifest.of(in_place) if in_place else replaced_by(new, self.folder)
        stale = set(old.paths() if old else ()) - set(new.paths())
        self.replace_files(new.staging(self.folder), SUMMARY, stale, {path: path for path in staged_paths})

    def _discard(self, staging: Location) -> None:
        if (staging / SUMMARY).exists():
            self._delete(staging / SUMMARY)  # first, so that a half-deleted folder never looks complete
        self._delete(staging)

    def _move(self, source: Location, target: Location) -> None:
        self.confirm_lock()
        source.move_to(target)

    def _delete(self, entry: Location) -> None:
        self.confirm_lock()
        entry.delete()


def stage_and_commit(
    staging: Location,
    check: Callable[[], None],
    stage: Callable[[], Staged],
    commit: Callable[[Committer, Staged], None],
) -> Staged:
    """Replaces the contents of the folder above `staging`, while holding its lock.

    `check` raises if they may not be replaced, `stage` writes the new files into `staging`, and `commit` moves them
    into place. What `stage` returns is passed to `commit`, and returned.
    """
    check_outlives_driver(staging.parent)
    check()
    with new_folders_removed(staging.parent), sole_writer(staging.parent) as confirm_lock:
        check()  # another run may have saved while this one waited
        committer = Committer(staging.parent, confirm_lock)
        committer.discard_staging_folders()
        try:
            with ExitStack() as cleanup:
                cleanup.enter_context(if_stopped(staging.delete))
                staged = stage()
                with uninterrupted():
                    cleanup.close()  # from here on, the staging folder may hold the only complete result
                    commit(committer, staged)
        except OSError:
            confirm_lock()  # a writer that takes over removes this one's files; if so, report that as the cause
            raise
        finally:
            # Free the space of a failed save without hiding why it failed. If this fails too, the next save does it.
            with suppress(OSError):
                committer.discard_staging_folders()
    return staged
