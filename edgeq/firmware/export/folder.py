"""An export's folder, which may also hold other models and the user's own files.

A record lists each file that edgeq wrote, with its digest. No other file, and none that has been
edited since, is ever replaced or deleted.
"""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from edgeq.errors import EdgeqError, some
from edgeq.files import digest_at, digest_of, read_file, refuse_overwriting, write_files

RECORD = "edgeq-export.json"
_VERSION = 1


@dataclass(frozen=True)
class Member:
    """One model of a folder. Paths are relative to the folder, with forward slashes."""

    format: str
    runtime: str
    """The digest of the sources that models share."""
    own: list[str]
    """The model's own files. It stays a member while the first exists."""
    shared: list[str]


@dataclass(frozen=True)
class Changes:
    removed: tuple[str, ...]
    kept: tuple[str, ...]
    """Edited files that were left as they are."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._digests: dict[str, str] = {}
        self._members: dict[str, Member] = {}
        if os.path.lexists(path / RECORD):
            self._read_record()

    def _read_record(self) -> None:
        try:
            record = json.loads(read_file(self.path / RECORD, "export record"))
            if record["format_version"] > _VERSION:
                raise EdgeqError(
                    f"A newer edgeq exported into {self.path}. Upgrade, or choose another folder."
                )
            self._digests = dict(record["files"])
            members = {name: Member(**fields) for name, fields in record["models"].items()}
            listed = [file for member in members.values() for file in member.own + member.shared]
            if not all(map(_is_inside, [*self._digests, *listed])):
                raise ValueError("a path leaves the folder")
            self._members = {
                name: member
                for name, member in members.items()
                if os.path.lexists(self.path / member.own[0])
            }
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EdgeqError(
                f"The export record {self.path / RECORD} is damaged, so edgeq cannot tell its "
                "files from yours. Export into another folder."
            ) from None

    def members_with(self, name: str, member: Member) -> dict[str, Member]:
        """The folder's models once `member` has joined them, or replaced the one of its name."""
        for other, held in self._members.items():
            if other == name:
                continue
            start = f"{self.path} also holds the model {other!r}"
            remove = f"or delete {self.path / held.own[0]} and export {other!r} again afterwards."
            if {file.lower() for file in held.own} & {file.lower() for file in member.own}:
                raise EdgeqError(
                    f"{start}, whose files {name!r} would take. Use another folder, or for C "
                    "another --name."
                )
            if held.format != member.format:
                raise EdgeqError(
                    f"{start}, as --format {held.format}. Use another folder, {remove}"
                )
            if held.runtime != member.runtime:
                raise EdgeqError(
                    f"{start}, with the runtime of another version of edgeq. Use another folder, "
                    f"which links together with this one, {remove}"
                )
        return {**self._members, name: member}

    def update(
        self,
        members: Mapping[str, Member],
        files: Mapping[str, bytes],
        examples: Iterable[str],
        inputs: Iterable[Path],
    ) -> Changes:
        """Writes `files`, or nothing, and removes those that no member needs any more.

        `examples` are there to be edited, so an edited one is kept, and is no error.
        """
        needed = {*files, *(x for member in members.values() for x in member.own + member.shared)}
        stale = [name for name in self._digests if name not in needed]
        refuse_overwriting([self.path / name for name in [*files, *stale]], inputs)
        found = {name: digest_at(self.path / name) for name in [*files, *stale]}
        digests = {name: digest_of(data) for name, data in files.items()}
        changed = [name for name in files if found[name] != digests[name]]
        users = [x for x in [*changed, *stale] if found[x] not in (None, self._digests.get(x))]
        if blocking := [name for name in users if name in files and name not in examples]:
            raise EdgeqError(
                f"The export would overwrite {some(blocking)} in {self.path}, which edgeq did not "
                "write, or which changed since. Export into a folder of its own, or move those."
            )

        recorded = {name: self._digests[name] for name in needed & self._digests.keys()}
        recorded |= {name: digest for name, digest in digests.items() if name not in users}
        record = {
            "format_version": _VERSION,
            "models": {name: asdict(member) for name, member in members.items()},
            "files": dict(sorted(recorded.items())),
        }
        contents = {self.path / name: files[name] for name in changed if name not in users}
        contents[self.path / RECORD] = (json.dumps(record, indent=1) + "\n").encode()
        removed = [name for name in stale if found[name] and name not in users]
        write_files(contents, [self.path / name for name in removed])
        for parent in (x for name in removed for x in PurePosixPath(name).parents[:-1]):
            with suppress(OSError):  # only an empty folder goes
                (self.path / parent).rmdir()
        return Changes(tuple(removed), tuple(users))


def _is_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # which knows both kinds of slash
    return not path.anchor and ".." not in path.parts
