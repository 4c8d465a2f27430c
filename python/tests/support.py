"""Real servers for the tests, and what else they share."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MLIRD_BUILD", ROOT / "build"))
STOCK = Path(os.environ.get("MLIRD_LLVM_BIN", "/usr/lib/llvm-22/bin"))
TEST_WORKER = BUILD / "test/mlird-test-worker"
SUM = ROOT / "examples/sum.mlir"
PIP_INSTALL = ["-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation"]

CRASH = "func.func(cse,fault{kind=segv only=victim})"
HANG = "fault{kind=sleep}"
MANY_FUNCTIONS = "".join(
    f"func.func @{name}(%x: i32) -> i32 {{\n  %y = arith.addi %x, %x : i32\n  return %y : i32\n}}\n"
    for name in ["a", "b", "victim", "c"]
)
MARKED = """func.func @f(%x: f32, %y: f32) -> f32 {
  %sum = arith.addf %x, %y {marked} : f32
  return %sum : f32
}"""
LIBRARY = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.annotate %root "my.from_library" : !transform.any_op
    transform.yield
  }
}"""


def with_library(path):
    return f"transform-preload-library{{transform-library-paths={path}}},transform-interpreter"


def output_of(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stock(*words, **options):
    return output_of(STOCK / "mlir-opt", *words, **options)


def eventually(condition):
    end = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < end, "it never came to pass"
        time.sleep(0.01)
    return value


def copy_sources(folder):
    """A build leaves files beside the sources, so the tests build a copy."""
    left_out = shutil.ignore_patterns("build", "dist", "*.egg-info", "v1", "__pycache__")
    shutil.copytree(ROOT / "python", folder / "python", ignore=left_out)
    shutil.copytree(ROOT / "proto", folder / "proto")
    return folder / "python"


def install(folder):
    output_of(sys.executable, *PIP_INSTALL, "--target", folder / "site", copy_sources(folder))
    return folder / "site"


def with_weights(size, seed=0):
    """A module whose text has twice `size` bytes."""
    import random

    data = random.Random(seed).randbytes(size).hex().upper()
    return (
        f"func.func @weights() -> tensor<{size}xi8> {{\n"
        f"  %w = arith.constant dense_resource<w> : tensor<{size}xi8>\n"
        f"  return %w : tensor<{size}xi8>\n}}\n"
        f'{{-# dialect_resources: {{ builtin: {{ w: "0x01000000{data}" }} }} #-}}\n'
    )


class Server:
    """With the test worker, whose passes `fault` and `wrong` fail on purpose."""

    def __init__(self, home, *flags):
        self.home = home
        self.flags = flags
        self.address = f"unix:{home}/socket"
        self.start()

    def start(self):
        log = self.home / "log"
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [BUILD / "bin/mlird-server", "--listen", self.address, "--worker", TEST_WORKER,
                 *self.flags],
                stderr=file, env={**os.environ, "MLIRD_HOME": str(self.home)},
            )

        def addresses():
            assert self.process.poll() is None, log.read_text()
            found = re.findall(r"listening on (.+)\n", log.read_text())
            return len(found) > self.flags.count("--listen") and found

        self.tcp_address = eventually(addresses)[-1]

    def stop(self):
        self.process.kill()
        self.process.wait()
