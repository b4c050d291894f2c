#!/usr/bin/env python3
"""Time a whole program that trains a deep belief net on MNIST, from its start to its exit.

The output is that of gpu_peers.py, with the test accuracy. A run that stays under 0.98 has failed.
An untimed run of one epoch comes first, which fills the caches of files and of compiled kernels.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import time
from pathlib import Path

LEAST_ACCURACY = 0.98
FILES = {
    "": "train-images-idx3",
    "--labels=": "train-labels-idx1",
    "--test=": "t10k-images-idx3",
    "--test-labels=": "t10k-labels-idx1",
}


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"LAZYMAT_DEVICE": "gpu"}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=False
    )


def measure(program: list[str], folder: Path) -> tuple[str, str]:
    files = [f"{flag}{folder / name}-ubyte.gz" for flag, name in FILES.items()]
    run([*program, *files, "--epochs=1", "--classifier-epochs=1"])
    start = time.perf_counter()
    done = run([*program, *files])
    seconds = time.perf_counter() - start
    found = re.search(r"^test_accuracy: (\S+)", done.stdout, re.MULTILINE)
    if done.returncode != 0 or not found:
        return "failed: " + done.stderr.strip().rpartition("\n")[2], ""
    if not float(found[1]) >= LEAST_ACCURACY:
        return f"failed: the accuracy is only {found[1]}", ""
    return f"{1e6 * seconds:.0f}", found[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path, help="the folder of its four .gz files")
    parser.add_argument("program", help="'torch', or the path of the lazymat command")
    parser.add_argument("workload", choices=["dbn_mnist"])
    options = parser.parse_args()
    peer, program = "lazymat command", [options.program, "train", "dbn"]
    if options.program == "torch":
        script = Path(__file__).with_name("dbn_torch.py")
        peer, program = "PyTorch script", [sys.executable, str(script)]
    figure, accuracy = measure(program, options.mnist)
    print("workload,peer,microseconds,value,unit")
    row = (options.workload, peer, figure, accuracy, "test accuracy")
    csv.writer(sys.stdout, lineterminator="\n").writerow(row)
    return figure.startswith("failed")


if __name__ == "__main__":
    sys.exit(main())
