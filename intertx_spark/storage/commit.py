"""Puts a staged result in place, file by file. Every step can be cut short and run again; docs/output.md has why."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from intertx_spark.fs.locations import Location
from intertx_spark.storage.manifest import SUMMARY, Manifest, current_summary, is_staging, read_summary

_REPLACED = "_replaced.json"


def replaced_by(manifest: Manifest, folder: Location) -> Manifest | None:
    """The earlier result, whose files may linger while this one is being put in place."""
    summary = read_summary(manifest.staging(folder) / _REPLACED)
    return Manifest.of(summary) if summary else None


@dataclass(frozen=True)
class Committer:
    """The changes that only the holder of a folder's lock may make."""

    folder: Location
    confirm_lock: Callable[[], None]

    def commit(self, summary: dict[str, Any]) -> None:
        """Makes the staged result the folder's own."""
        # An earlier save is finished only now, as the staged tables may have been read from where it left its files.
        if unfinished := self._unfinished():
            staging = unfinished.staging(self.folder)
            self._put_in_place(unfinished, [path for path in unfinished.paths() if (staging / path).exists()])
        manifest = Manifest.of(summary)
        staging = manifest.staging(self.folder)
        draft = staging / "_summary.partial"
        draft.write_bytes(json.dumps(summary, indent=2, allow_nan=False).encode() + b"\n")
        self._move(draft, staging / SUMMARY)
        self._put_in_place(manifest, manifest.paths())

    def discard_leavings(self) -> None:
        """Removes each staging folder but one that holds the current result."""
        unfinished = self._unfinished()
        for staging in filter(is_staging, self.folder.children()):
            if not (unfinished and staging == unfinished.staging(self.folder)):
                self._discard(staging)

    def _unfinished(self) -> Manifest | None:
        summary = None if (self.folder / SUMMARY).exists() else current_summary(self.folder)
        return Manifest.of(summary) if summary else None

    def _put_in_place(self, new: Manifest, staged_paths: list[str]) -> None:
        staging = new.staging(self.folder)
        if (self.folder / SUMMARY).exists():
            self._move(self.folder / SUMMARY, staging / _REPLACED)
        if old := replaced_by(new, self.folder):
            for path in sorted(set(old.paths()) - set(new.paths())):
                self._delete(self.folder / path)
            for table in sorted(old.tables.keys() - new.tables.keys()):
                (self.folder / table).delete_if_empty()
        for table in new.tables:
            (self.folder / table).make_dirs()
        for path in staged_paths:
            self._move(staging / path, self.folder / path)
        self._move(staging / SUMMARY, self.folder / SUMMARY)
        self._discard(staging)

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
