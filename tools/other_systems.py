"""Checks edgeq for Windows and macOS, as far as a Linux computer can.

`wheels` asks pip whether both kinds of Mac, and Windows, get every dependency as a wheel. `wine`
installs the Windows wheels beside a Windows Python, such as conda-forge's for win-64, and runs the
README's main job under Wine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
SYSTEMS = {
    "macosx_13_0_arm64": {"sys_platform": "darwin", "platform_machine": "arm64"},
    "macosx_13_0_x86_64": {"sys_platform": "darwin", "platform_machine": "x86_64"},
    "win_amd64": {"sys_platform": "win32", "platform_machine": "AMD64"},
}
OLD_TYPER = "typer<0.20"
"""The newest loads pydantic, which needs a system library that Wine 8 lacks."""


def requirements(system):
    """pip judges markers by the computer that it runs on, so they are judged here."""
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    own = [
        x for x in map(Requirement, listed) if not x.marker or x.marker.evaluate(SYSTEMS[system])
    ]
    for_typer = ["colorama"] if system.startswith("win") else []
    return [f"{x.name}{x.specifier}" for x in own] + for_typer


def pip(*arguments):
    command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--only-binary=:all:",
        "--no-warn-conflicts",
        *arguments,
    ]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def resolved(wanted, *options):
    report = pip("--dry-run", "--ignore-installed", "--report=-", *options, *wanted)
    return {x["metadata"]["name"]: x["metadata"]["version"] for x in json.loads(report)["install"]}


def check_wheels():
    """Where a system's newest wheel is older than Linux's, its pip would build the newer source."""
    is_good = True
    for system in SYSTEMS:
        wanted = requirements(system)
        there, here = resolved(wanted, "--platform", system, "--target=unused"), resolved(wanted)
        behind = {name: version for name, version in there.items() if here.get(name) != version}
        print(
            f"{system}: {len(there)} wheels" + (f"; older than Linux's: {behind}" if behind else "")
        )
        is_good &= not behind
    return is_good


def check_wine(python):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ask = ["wine", python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
        variables = os.environ | {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all"}
        variables |= {"PYTHONPATH": f"Z:{folder / 'packages'};Z:{ROOT}", "EDGEQ_CACHE": "cache"}
        variables["WINEPATH"] = f"Z:{python.parent / 'Library/bin'}"  # conda keeps its DLLs there
        variables["WINEDLLOVERRIDES"] = "ucrtbase=n,b"  # numpy needs more than Wine's own has

        def output_of(*command, **options):
            done = subprocess.run(
                command, cwd=folder, input="", capture_output=True, text=True, **options
            )
            if done.returncode:
                sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
            return done.stdout

        output_of("wine", "winecfg", "-v", "win10", env=variables)
        version = output_of(*ask, env=variables).strip()
        options = "--platform=win_amd64", f"--python-version={version}", "--no-compile"
        pip(*options, f"--target={folder / 'packages'}", *requirements("win_amd64"), OLD_TYPER)
        # pyserial lists ports with a function that Wine 8 lacks, so it is made to find none.
        (folder / "packages/serial/tools/list_ports_windows.py").write_text("comports = list")
        for words in "build --board stm32", "flash --port emu", "bench --port emu":
            print(output_of("wine", python, "-m", "edgeq", *words.split(), env=variables))
        output_of(sys.executable, "-m", "edgeq", "build", "--board", "stm32", "-o", "linux")
        there, here = ((folder / x / "firmware.bin").read_bytes() for x in ("edgeq-out", "linux"))
    print(f"The firmware {'equals' if there == here else 'DIFFERS FROM'} that of Linux.")
    return there == here


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("wheels")
    commands.add_parser("wine").add_argument("python", type=Path, help="a python.exe")
    arguments = parser.parse_args()
    is_good = (
        check_wheels() if arguments.command == "wheels" else check_wine(arguments.python.resolve())
    )
    sys.exit(not is_good)


if __name__ == "__main__":
    main()
