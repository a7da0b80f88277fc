"""The files of each C format: the model's, the runtime's, and its build system's.

templates/model has a model's sources, and each format has a folder of templates of its own. A
path with NAME in it belongs to one model, and any other to all the models of the export's folder.
templates/agent and templates/stream have the same folders, for what the portable agent and a
stream add.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import msgspec

from edgeq.firmware.export.agent import AGENT_SUFFIX, ExportedAgent
from edgeq.firmware.export.folder import Member
from edgeq.firmware.export.model_files import ExportedModel, template_values
from edgeq.firmware.export.rendering import SUFFIX, TEMPLATES, render
from edgeq.firmware.export.runtime import shipped_runtime

SOURCE_FOLDERS = {"c": ""} | dict.fromkeys(
    ("cmake", "arduino", "platformio", "zephyr", "esp-idf"), "src/"
)


def _templates(folder: str) -> list[str]:
    paths = (TEMPLATES / folder).rglob(f"*{SUFFIX}")
    return sorted(x.relative_to(TEMPLATES / folder).as_posix().removesuffix(SUFFIX) for x in paths)


@dataclass(frozen=True)
class Package:
    """One model in one format."""

    format: str
    model: ExportedModel
    agent: ExportedAgent | None = None

    @cached_property
    def _values(self) -> dict[str, object]:
        return template_values(self.model, shipped_runtime().digest) | {"agent": self.agent}

    def _own(self, folder: str, into: str = "") -> dict[str, str]:
        extras = {"agent": self.agent, "stream": self.model.stream}
        folders = [folder, *(f"{name}/{folder}" for name, has_it in extras.items() if has_it)]
        return {
            into + path.replace("NAME", self.model.name): render(f"{each}/{path}", **self._values)
            for each in folders
            for path in _templates(each)
            if "NAME" in path
        }

    @cached_property
    def _sources(self) -> dict[str, str]:
        return self._own("model", SOURCE_FOLDERS[self.format])

    @cached_property
    def _runtime(self) -> dict[str, str]:
        files = shipped_runtime().files_for(self._sources.values())
        return {SOURCE_FOLDERS[self.format] + name: text for name, text in files.items()}

    @cached_property
    def examples(self) -> dict[str, str]:
        return self._own(self.format)

    @property
    def _build_files(self) -> list[str]:
        return [path for path in _templates(self.format) if "NAME" not in path]

    @property
    def _data_files(self) -> dict[str, bytes]:
        start = f"extras/{self.model.name}" if self.format == "arduino" else self.model.name
        files = {f"{start}_image.eqb": self.model.image.data}
        if self.agent:
            files[start + AGENT_SUFFIX] = msgspec.json.encode(self.agent.file) + b"\n"
        return files

    @property
    def member(self) -> Member:
        own = [*self._sources, *self.examples, *self._data_files]
        shared = [*self._runtime, *self._build_files]
        return Member(self.format, shipped_runtime().digest, own, shared)

    def files(self, members: Mapping[str, Member]) -> dict[str, bytes]:
        """`members` are all the models of the folder, which its build files list."""
        sources = {
            name: [x for x in member.own + member.shared if x.startswith("src/") and x[-2:] == ".c"]
            for name, member in members.items()
        }
        version = self._values["version"]
        texts = self._sources | self._runtime | self.examples
        for path in self._build_files:
            texts[path] = render(f"{self.format}/{path}", models=sources, version=version)
        files = {path: text.encode() for path, text in texts.items()}
        return files | self._data_files
