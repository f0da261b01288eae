"""Run benchmarks one after another, and write each one's figures to benchmarks/results/."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import control, endurance, learning, speed, tools
from benchmarks.harness import RESULTS, Bench

BENCHMARKS = {
    "minute": learning.minute,
    "state": learning.state,
    "race": learning.race,
    "shipped": learning.shipped,
    "ablation": learning.ablation,
    "cartpole": control.cartpole,
    "cartpole-race": control.cartpole_race,
    "ppo": control.ppo,
    "as-they-come": control.as_they_come,
    "throughput": speed.throughput,
    "desktop": tools.desktop,
    "tools": tools.tools,
    "sweep": tools.sweep,
    "signals": endurance.signals,
    "kills": endurance.kills,
    "soak": endurance.soak,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with the peers")
    parser.add_argument("--keep", type=Path, help="keep the runs in this folder")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or BENCHMARKS:
            folder = (options.keep or Path(scratch)).resolve() / name
            folder.mkdir(parents=True)
            figures = json.dumps(BENCHMARKS[name](Bench(folder, options.peer_python)), indent=1)
            (RESULTS / f"{name}.json").write_text(figures + "\n")
            print(name, figures, flush=True)


if __name__ == "__main__":
    main()
