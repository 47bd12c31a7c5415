"""Time skpriv beside every peer, one after another, with quality beside speed.

The first run builds an environment for each peer, about 12 GB in all.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

from benchmarks.environments import ONE_THREAD, ROOT

BENCHMARKS = [
    "membership",
    "bayesian_networks",
    "release_attacks",
    "anonymizers",
    "marginals",
    "neural",
]


def main(quick: bool = False) -> None:
    for name in BENCHMARKS:
        print(f"\n## {name}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *(["--quick"] if quick else [])]
        subprocess.run(command, cwd=ROOT, env=os.environ | ONE_THREAD, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    main(parser.parse_args().quick)
