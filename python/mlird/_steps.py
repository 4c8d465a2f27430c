"""Applying passes to a module a few at a time."""

from __future__ import annotations

import mmap
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ._commands import check, compile, compile_order
from ._errors import UsageError
from ._jobs import JobOptions, Order, Pipeline
from ._results import Report, Result, diff
from .v1.job_pb2 import EMIT_BYTECODE, EMIT_MLIR

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, repr=False, eq=False)
class Step(Report):
    """A module after some passes. It never changes, so any step can be taken up again.

    It holds the module with its locations, mostly as bytecode, and needs nothing of the server's.
    """

    result: Result
    # Those that led here from `parent`, as they were given.
    passes: str
    parent: Step | None
    _options: JobOptions

    def apply(self, passes: Pipeline) -> Step:
        """Returns the step after `passes`, or raises a JobError."""
        return _take(self, passes, self, self._options)

    def back(self, count: int = 1) -> Step:
        """Returns the step that this one is `count` applies after."""
        step = self
        for _ in range(count):
            if step.parent is None:
                raise UsageError("there is no step before the input")
            step = step.parent
        return step

    @cached_property
    def text(self) -> str:
        """It is printed only when it is asked for."""
        return compile(self, **self._options).text

    @cached_property
    def pipeline(self) -> str:
        """All passes from the input to here, as mlir-opt takes them for --pass-pipeline."""
        nests, step = [], self
        while step.parent is not None:
            nests.append(step._checked.partition("("))
            step = step.parent
        passes = ",".join(filter(None, (inner[:-1] for _, _, inner in reversed(nests))))
        return f"{nests[0][0] if nests else 'builtin.module'}({passes})"

    @cached_property
    def _checked(self) -> str:
        return check(self.passes, **self._options)

    def diff(self, other: Step | None = None) -> str:
        """The hunks of a unified diff from `other`, or else from the step before, to this one."""
        return diff((other or self.parent or self).text, self.text)

    def _as_result(self) -> Result:
        return self.result

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<mlird.Step {f'after {self.passes}' if self.parent else 'at the input'}>"


def _take(
    module: object, passes: Pipeline | None, parent: Step | None, options: JobOptions
) -> Step:
    order = Order(module, passes, options)
    given = order.job.pipeline if parent else ""
    if parent is None or parent.result.emit == EMIT_BYTECODE:
        order.job.emit = EMIT_BYTECODE
        result = compile_order(order)
        if _is_faithful(result):
            return Step(result, given, parent, options)
    job = order.job
    job.emit = EMIT_MLIR
    flags = [flag for flag in job.flags if "mlir-elide" not in flag and "mlir-pretty" not in flag]
    job.flags[:] = [*flags, "--mlir-print-debuginfo"]
    return Step(compile_order(order), given, parent, options)


def _is_faithful(bytecode: Result) -> bool:
    """Bytecode holds most dialects' attributes as text, each by itself. That loses which of the
    distinct attributes and resources in them are the same, as in LLVM's alias scopes."""
    def lacks_those(contents: bytes | mmap.mmap) -> bool:
        return contents.find(b"distinct[") < 0 and contents.find(b"dense_resource<") < 0

    if bytecode._file is None:
        return lacks_those(bytecode.output)
    with open(bytecode._file.path, "rb") as file:
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
            return lacks_those(contents)


def step(module: object, **options: Unpack[JobOptions]) -> Step:
    """Returns the first step: the module as it is parsed."""
    if "command" in options:
        raise UsageError("a module is stepped with pipelines, and not with a stock command")
    return _take(module, None, None, options)
