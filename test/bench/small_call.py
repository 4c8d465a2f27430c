"""Times a small call from Python beside the stock tool: small_call.py STOCK FILE PIPELINE ROUNDS

It prints the median seconds of `subprocess.run`, and of `mlird.compile`.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import mlird

REPEATS = 30


def main(stock: str, file: str, pipeline: str, rounds: str) -> None:
    text = Path(file).read_text()

    def peer() -> str:
        words = [stock, f"--pass-pipeline={pipeline}"]
        return subprocess.run(words, input=text, text=True, capture_output=True, check=True).stdout

    def ours() -> str:
        return mlird.compile(text, pipeline, cache=False).text

    if peer() != ours():
        sys.exit("the outputs differ")
    seconds: list[list[float]] = [[], []]
    for _ in range(int(rounds)):
        for work, times in zip((peer, ours), seconds):
            for _ in range(REPEATS):
                start = time.perf_counter()
                work()
                times.append(time.perf_counter() - start)
    print(*(statistics.median(times) for times in seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
