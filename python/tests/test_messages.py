"""A message names a flag to the `mlird` program, and none to Python."""

import re
import subprocess

import mlird
import pytest
from support import SUM, TEST_WORKER, with_library

ABSENT = with_library("absent.mlir")
AVX = "x86_64-linux-gnu+avx2"
CASES = [
    (["compile", SUM, "--timeout=1000h"], "a setting of the server",
     lambda: mlird.compile(SUM, timeout=3.6e6)),
    (["compile", SUM, "-O2"], "need a form to emit", lambda: mlird.compile(SUM, opt_level=2)),
    (["compile", SUM, "-p", ABSENT], "send it with the job", lambda: mlird.compile(SUM, ABSENT)),
    (["trace", SUM, "-p", ABSENT], "send it with the job", lambda: mlird.trace(SUM, ABSENT)),
    (["lower", "--", "mlir-opt", SUM], "not a stock command",
     lambda: mlird.lower("", command=["mlir-opt", SUM])),
    (["run", SUM], "runs no programs", lambda: mlird.run(SUM)),
    (["toolchains", "add", "a", TEST_WORKER], "only from its configuration",
     lambda: mlird.add_toolchain("a", TEST_WORKER)),
    (["compile", SUM, "--lower", "--emit=obj", f"--target={AVX}"], "by a CPU and features",
     lambda: mlird.compile(SUM, lower=True, emit="obj", target=AVX)),
    (["compile", SUM, "--cpu=native", "--target=wasm32"], "the CPU 'native'",
     lambda: mlird.compile(SUM, cpu="native", target="wasm32")),
    (["compile", "--emit=llvm", "--", "mlir-translate", SUM], "not for mlir-translate",
     lambda: mlird.compile(command=["mlir-translate", SUM], emit="llvm")),
    (["compile", "--emit=llvm", "--", "mlir-opt", SUM, "-o", "a"], "cannot name an output",
     lambda: mlird.compile(command=["mlir-opt", SUM, "-o", "a"], emit="llvm")),
    (["why", SUM, "-p", "cse", "--emit=llvm", "--max-ops=1"], "ask for more ops",
     lambda: mlird.why(SUM, "cse", emit="llvm", max_ops=1)),
]
FLAG = re.compile(r"(?<![\w-])(--[a-z]|-[opO]\b)")


@pytest.mark.parametrize("words, expected, call", CASES)
def test_only_the_program_is_told_of_flags(words, expected, call, start_server, monkeypatch):
    monkeypatch.setenv("MLIRD_SERVER", start_server().address)
    done = subprocess.run(["mlird", *words], capture_output=True, text=True, input="")
    assert FLAG.search(done.stdout + done.stderr)
    try:
        said = str(call())
    except mlird.Error as error:
        said = str(error)
    assert expected in said and not FLAG.search(said)
