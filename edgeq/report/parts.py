"""The page in a build folder, to which `build`, `bench` and `eval` each add their part."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from edgeq.cache import folder_lock
from edgeq.errors import EdgeqError, warn
from edgeq.files import check_replaceable, digest_of, read_file, read_if_there, write_files
from edgeq.plan.planner import Plan
from edgeq.report.learning_curve import learning_curve
from edgeq.report.page import Fields, memory_map, render_page

PAGE, PARTS = "report.html", ".report-parts.json"
_VERSION = 1
_SEAL = re.compile(rb"<!-- edgeq (\w+) -->\s*\Z")
_UNSEALED_END = re.compile(rb"<footer>edgeq 0\.1\.0, model \w+</footer>\s*</body>\s*</html>\s*\Z")


def is_our_page(path: Path) -> bool:
    """A page ends with the digest of the rest. One of release 0.1 is known by its footer."""
    page = read_if_there(path)
    if seal := _SEAL.search(page):
        return digest_of(page[: seal.start()]).encode() == seal[1]
    return bool(_UNSEALED_END.search(page))


def _saved(folder: Path) -> dict[str, Any]:
    """The parts so far. They can all be made again, so those that cannot be used are dropped."""
    try:
        parts: dict[str, Any] = json.loads(read_file(folder / PARTS, "report"))
        if parts["version"] == _VERSION and _files(parts):
            return parts
    except (EdgeqError, ValueError, TypeError, LookupError, ArithmeticError, jinja2.TemplateError):
        pass
    return {}


def _files(parts: Fields) -> dict[str, bytes]:
    text = json.dumps({**parts, "version": _VERSION})
    plain = json.loads(text)
    page = render_page(*map(plain.get, ("info", "memory", "bench", "scores", "training")))
    return {PAGE: page + f"<!-- edgeq {digest_of(page)} -->\n".encode(), PARTS: text.encode()}


def _write(folder: Path, parts: Fields) -> Path | None:
    """A result is worth having even where its page cannot be written."""
    try:
        check_replaceable(folder / PAGE, [], is_our_page)
        write_files({folder / name: data for name, data in _files(parts).items()})
    except EdgeqError as error:
        warn(f"There is no new {PAGE}. {error}")
        return None
    return folder / PAGE


def _identity(info: Any, plan: Plan | None) -> str:
    """The Network's digest. An image's own hash also covers any other shapes that it holds."""
    return plan.network.digest().hex() if plan else str(info.model_hash)


def page_for_build(
    folder: Path, info: Any, plan: Plan | None, metadata: Mapping[str, str]
) -> dict[str, bytes]:
    """The page's files, by name. Scores stay if they are those of the same model."""
    saved, model = _saved(folder), _identity(info, plan)
    scores = saved.get("scores") if saved.get("model") == model else None
    parts = {"info": asdict(info), "memory": plan and memory_map(plan), "scores": scores}
    return _files({**parts, "model": model, "training": learning_curve(metadata)})


def add_bench(folder: Path, bench: Any) -> None:
    with folder_lock(folder):
        if saved := _saved(folder):
            _write(folder, {**saved, "bench": asdict(bench)})


def add_scores(
    folder: Path, info: Any, plan: Plan, metadata: Mapping[str, str], scores: Fields
) -> Path | None:
    """`info` and `plan` serve where the folder holds no build."""
    model = _identity(info, plan)
    with folder_lock(folder):
        saved = _saved(folder)
        if not saved or saved["info"]["board"] is None:
            saved = {"info": asdict(info), "memory": memory_map(plan), "model": model}
        if saved.get("model") == model:
            return _write(folder, {**saved, "scores": scores, "training": learning_curve(metadata)})
    warn(f"{folder} holds the build of another model, so its {PAGE} stays. -o names a folder.")
    return None
