"""Run benchmarks one after another, and write each one's figures to benchmarks/results/."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import endurance, learning, other_games, races, speed, tools
from benchmarks.harness import RESULTS, ROOT, Bench

BENCHMARKS = {
    "default": learning.default,
    "pickups": learning.pickups,
    "general": learning.general,
    "levels": learning.levels,
    "gradients": learning.gradients,
    "ablation": learning.ablation,
    "peer-pictures": races.pictures,
    "peer-vectors": races.vectors,
    "pong": other_games.pong,
    "sticky": other_games.sticky,
    "minatar": other_games.minatar,
    "control": other_games.control,
    "sparse": other_games.sparse,
    "throughput": speed.throughput,
    "desktop": tools.desktop,
    "tools": tools.tools,
    "resuming": endurance.resuming,
    "kills": endurance.kills,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with the peers")
    parser.add_argument("--earlier", type=Path, help="a checkout of the last release")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--keep", type=Path, help="keep the runs in this folder")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or BENCHMARKS:
            folder = (options.keep or Path(scratch)).resolve() / name
            folder.mkdir(parents=True)
            bench = Bench(folder, options.seeds, options.peer_python, ROOT, options.earlier)
            figures = json.dumps(BENCHMARKS[name](bench), indent=1)
            print(name, figures, flush=True)
            (RESULTS / f"{name}.json").write_text(figures + "\n")


if __name__ == "__main__":
    main()
