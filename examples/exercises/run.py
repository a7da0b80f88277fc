"""Takes a smartwatch's sensor logs to an emulated board: python examples/exercises/run.py [DIR]"""

import shutil
import subprocess
import sys
from pathlib import Path

from recordings import write_logs
from train_float import train

COMMANDS = [
    "eval float.onnx --std 1000,1000,1000,2000,2000,2000 --group-column recording --window-step 16",
    "quantize",
    "build",
    "eval",
    "bench",
]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "edgeq.toml").exists():
        shutil.copy(Path(__file__).with_name("edgeq.toml"), folder)
    write_logs(folder / "train.csv", folder / "test.csv")
    print("Training the float model.", flush=True)
    train(folder / "train.csv", folder / "float.onnx", epochs=3)
    for command in COMMANDS:
        print(f"\n$ edgeq {command}", flush=True)
        subprocess.run([sys.executable, "-m", "edgeq", *command.split()], cwd=folder, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "edgeq-out/exercises"))
