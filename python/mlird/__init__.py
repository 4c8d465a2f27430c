"""Compiles, traces, lowers and runs MLIR on an mlird server.

    >>> print(mlird.compile("model.mlir", "canonicalize,cse"))

Each command of the `mlird` program is a function here, and a coroutine in `mlird.aio`. All can be
called from many threads at once. The protocol's messages are in `mlird.v1`.
"""

import pkgutil

# A program may have gRPC stubs of its own making in another folder mlird/v1.
__path__ = pkgutil.extend_path(__path__, __name__)

from . import aio
from ._client import Client
from ._commands import (
    audit, batch, bisect, blame, check, compare, compile, lower, reduce, run, trace, why,
)
from ._errors import (
    CompileError, CrashError, Error, JobError, JobWarning, LimitError, LoweringError, ProgramError,
    ServiceError, UsageError,
)
from ._jobs import CodeOptions, JobOptions
from ._queries import (
    add_toolchain, cancel, crash, crashes, dialects, farm, jobs, ops, passes, remove_crashes,
    remove_toolchain, replay_crashes, status, stop, toolchains,
)
from ._results import (
    Audit, Bisection, Blame, Comparison, Lowering, Reduction, Result, Run, Trace, TraceStep, Why,
)
from ._steps import Step, step

__all__ = [
    "Audit", "Bisection", "Blame", "Client", "CodeOptions", "Comparison", "CompileError",
    "CrashError", "Error", "JobError", "JobOptions", "JobWarning", "LimitError", "Lowering",
    "LoweringError", "ProgramError", "Reduction", "Result", "Run", "ServiceError", "Step", "Trace",
    "TraceStep", "UsageError", "Why", "add_toolchain", "aio", "audit", "batch", "bisect", "blame",
    "cancel", "check", "compare", "compile", "crash", "crashes", "dialects", "farm", "jobs",
    "lower", "ops", "passes", "reduce", "remove_crashes", "remove_toolchain", "replay_crashes",
    "run", "status", "step", "stop", "toolchains", "trace", "why",
]
