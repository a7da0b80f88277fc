"""Runs boards' firmware on Renode, whose chips we did not model, and checks its outputs.

Renode gets `usub16` followed by `sel` wrong, so the firmware has the portable kernels. It is
conda-forge's renode-cli; give its program if that is not on the PATH.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from edgeq.compiler.example import EXAMPLE_MODEL
from edgeq.compiler.model import CompiledModel
from edgeq.device import agent, link
from edgeq.device.ports import open_serial
from edgeq.device.runtime import BoardRuntime
from edgeq.firmware import link as linker
from edgeq.hardware.board import load_board
from edgeq.targets.mcu import ELF, McuTarget

PLATFORMS = {
    "nucleo-f446re": ("stm32f4", "usart2", ""),
    "nucleo-h743zi": ("stm32h743", "usart3", ""),
    "microbit-v2": ("nrf52840", "uart0", "uart0:\n    easyDMA: false\n"),
}
"""For each board: Renode's description of its chip, the UART, and what to add to that."""
PATIENCE_SECONDS = 300


def portable_build(board):
    """The cache of objects ignores options that start with -D, so this one is spelled out."""
    flags = *linker.C_FLAGS, "--define-macro=EQ_PORTABLE"
    with mock.patch.object(linker, "C_FLAGS", flags):
        return McuTarget(board).build(CompiledModel.from_file(EXAMPLE_MODEL), True)


@contextmanager
def running(program, board, build, folder):
    """Gives the port of the chip's UART."""
    chip, uart, addition = PLATFORMS[board.name]
    home = Path(program).resolve().parents[1]
    description = next(home.rglob(f"platforms/cpus/{chip}.repl")).read_text()
    # Those lines download a file, which only gives the registers their names in the log.
    (folder / "chip.repl").write_text(re.sub(r".*ApplySVD.*", "", description) + "\n" + addition)
    (folder / ELF).write_bytes(build.files[ELF])
    script = [
        "mach create",
        f"machine LoadPlatformDescription @{folder / 'chip.repl'}",
        "logLevel 3",
        f'emulation CreateUartPtyTerminal "cable" "{folder / "port"}"',
        f"connector Connect sysbus.{uart} cable",
        f"sysbus LoadELF @{folder / ELF}",
        f"cpu VectorTableOffset {board.family.flash_start}",
        "start",
    ]
    (folder / "run.resc").write_text("\n".join(script) + "\n")
    command = [program, "--console", "--disable-gui", "--plain", folder / "run.resc"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, text=True) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (folder / "port").exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"Renode did not start:\n{(folder / 'log').read_text()}")
                time.sleep(0.2)
            with open_serial(str(folder / "port")) as port:
                yield port
        finally:
            process.communicate("quit\n")


def check(program, name):
    board = load_board(name)
    build = portable_build(board)
    with (
        tempfile.TemporaryDirectory() as folder,
        running(program, board, build, Path(folder)) as port,
    ):
        greeted = agent.Agent(port, PATIENCE_SECONDS)
        if greeted.hello.write_bytes:
            greeted.store(build.image, lambda *_: None)
        runtime = BoardRuntime(port, board, build.image)
        runtime.write_input(build.inputs[0].tobytes())
        runtime.run()
        is_exact = runtime.read_output() == build.outputs[0].tobytes()
    stored = ", after an upload" if greeted.hello.write_bytes else ""
    print(f"{name}: {'exact' if is_exact else 'WRONG'} at {runtime.clock_hz / 1e6:g} MHz{stored}")
    return is_exact


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--renode", default="renode", help="the program")
    parser.add_argument("--board", choices=PLATFORMS, help="only this board")
    arguments = parser.parse_args()
    if (program := shutil.which(arguments.renode)) is None:
        sys.exit("Renode was not found. Install conda-forge's renode-cli, and give --renode.")
    request = link.Link.request

    def patient(self, command, payload=b"", seconds=None):
        return request(self, command, payload, PATIENCE_SECONDS)

    with (
        mock.patch.object(link.Link, "request", patient),
        mock.patch.object(link, "RESEND_SECONDS", 10),
    ):
        results = [check(program, name) for name in PLATFORMS if arguments.board in (None, name)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
