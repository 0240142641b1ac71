"""Timing and reporting that the benchmarks share."""

import argparse
import time
from pathlib import Path


def arguments(description: str) -> argparse.ArgumentParser:
    """Return a parser that takes the data folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder with meters/*_days.npz and ucr/*.npz")
    return parser


def cpu_seconds(*works, repeats: int = 9) -> list[float]:
    """Return the least CPU time of each function. They take turns, so that noise hits all alike."""
    best = [float("inf")] * len(works)
    for _ in range(repeats + 1):
        for index, work in enumerate(works):
            started = time.process_time()
            work()
            best[index] = min(best[index], time.process_time() - started)
    return best


def row(*cells) -> None:
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    """Start a Markdown table."""
    print()
    row(*names)
    print("|---" * len(names) + "|")
