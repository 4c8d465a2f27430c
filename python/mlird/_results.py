"""What the commands return. Each has the protocol's whole message too, and prints as a report."""

from __future__ import annotations

import html
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _program
from ._blobs import TemporaryFile
from ._client import StrPath
from ._errors import JobError, UsageError, error_of, messages_of, plain
from .v1 import (
    assist_pb2, audit_service_pb2, bisect_service_pb2, comparison_pb2, diagnostic_pb2, job_pb2,
    lower_service_pb2, reduce_service_pb2, result_pb2, run_service_pb2, trace_service_pb2,
    why_service_pb2,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _describe(**task: Any) -> str:
    return _program.assist(assist_pb2.AssistRequest(**task), "to print this").text


def _joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())


def diff(before: str, after: str) -> str:
    return _describe(diff=assist_pb2.DiffTask(before=before.encode(), after=after.encode()))


class Report:
    """Shows its text at a prompt and in a notebook."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, repr=False)
class Result(Report):
    """A compile that succeeded. Any function takes it for a module."""

    result: result_pb2.JobResult
    emit: int = job_pb2.EMIT_UNSPECIFIED
    # Holds an output that is too large for `result`.
    _file: TemporaryFile | None = None

    @property
    def output(self) -> bytes:
        return Path(self._file.path).read_bytes() if self._file else self.result.output

    @property
    def text(self) -> str:
        if self._is_binary():
            raise UsageError("this result is not text; take its `output`, or `save` it")
        return self.output.decode(errors="surrogateescape")

    @property
    def diagnostics(self) -> Sequence[diagnostic_pb2.Diagnostic]:
        return self.result.diagnostics

    @property
    def stderr(self) -> str:
        """Timings, IR dumps, and whatever else is not a diagnostic."""
        return self.result.error_output.decode(errors="replace")

    @property
    def cached(self) -> bool:
        return self.result.cached

    @property
    def resumed_passes(self) -> int:
        return self.result.resumed_passes

    def save(self, path: StrPath) -> None:
        if self._file:
            shutil.copyfile(self._file.path, path)
        else:
            Path(path).write_bytes(self.output)

    def _as_result(self) -> Result:
        return self

    def _is_binary(self) -> bool:
        return self.emit in (job_pb2.EMIT_BYTECODE, job_pb2.EMIT_BC, job_pb2.EMIT_OBJ)

    def __bytes__(self) -> bytes:
        return self.output

    def __str__(self) -> str:
        return repr(self) if self._is_binary() else self.output.decode(errors="replace")

    def __repr__(self) -> str:
        return f"<mlird.Result of {self.result.output_blob.size or len(self.output):,} bytes>"

    def __reduce__(self) -> tuple[Any, ...]:
        whole = result_pb2.JobResult()
        whole.CopyFrom(self.result)
        whole.output = self.output
        return Result, (whole, self.emit)


@dataclass(frozen=True, repr=False)
class Run(Report):
    """What a function returned, and then each memref argument that it changed. It unpacks."""

    response: run_service_pb2.RunResponse

    @cached_property
    def arrays(self) -> list[NDArray[Any]]:
        from ._arrays import from_array

        return [from_array(value.array) for value in self.response.results]

    @property
    def array(self) -> NDArray[Any]:
        """The only one."""
        if len(self.arrays) != 1:
            raise UsageError(f"the call gave {len(self.arrays)} results; see `arrays`")
        return self.arrays[0]

    @property
    def printed(self) -> str:
        return self.response.result.output.decode(errors="replace")

    @property
    def seconds(self) -> float | None:
        """The median time of one call, with `repeat`."""
        times = self.response.times
        return times.median.ToNanoseconds() / 1e9 if times.calls else None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.array.astype(dtype or self.array.dtype, copy=bool(copy))

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter(self.arrays)

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self.arrays[index]

    def __str__(self) -> str:
        values = [f"{value.name}: {value.text}" for value in self.response.results]
        return plain("\n".join([*self.printed.splitlines(), *values]))

    def __repr__(self) -> str:
        return f"<mlird.Run of @{self.response.entry}: {self.response.signature}>"


@dataclass(frozen=True, repr=False)
class Lowering(Report):
    """A pipeline after which the module translates to LLVM IR."""

    response: lower_service_pb2.LowerResponse

    @property
    def pipeline(self) -> str:
        return self.response.pipeline

    @property
    def edits(self) -> Sequence[why_service_pb2.PipelineEdit]:
        """From the pipeline that was given to this one."""
        return self.response.edits

    def __str__(self) -> str:
        return self.pipeline

    def __repr__(self) -> str:
        return f"<mlird.Lowering {self.pipeline}>"


@dataclass(frozen=True, repr=False)
class Why(Report):
    response: why_service_pb2.WhyResponse

    @property
    def ops(self) -> Sequence[why_service_pb2.UnconvertedOp]:
        return self.response.report.ops

    @property
    def repair(self) -> str | None:
        """The pipeline with the edits that take it to LLVM IR, where some were found."""
        return self.response.report.repair.pipeline or None

    @property
    def error(self) -> JobError | None:
        """What a compile would have raised."""
        return error_of(self.response.result)

    def __str__(self) -> str:
        report = _describe(why=self.response.report)
        return _joined(messages_of(self.response.result), report) or "No op was left unconverted."

    def __repr__(self) -> str:
        return f"<mlird.Why: {len(self.ops) + self.response.report.omitted_ops} ops are left>"


@dataclass(frozen=True, repr=False)
class Bisection(Report):
    response: bisect_service_pb2.BisectResponse

    @property
    def guilty(self) -> bisect_service_pb2.GuiltyPass | None:
        return self.response.guilty if self.response.HasField("guilty") else None

    @property
    def reduced(self) -> str | None:
        """With `reduce`: a lit test that fails under the stock tools."""
        return self.response.reduced.decode(errors="replace") or None

    def __str__(self) -> str:
        return _joined(_describe(bisect=self.response))

    def __repr__(self) -> str:
        return f"<mlird.Bisection: {self.response.guilty.pass_name or 'no pass'} is guilty>"


@dataclass(frozen=True, repr=False)
class Reduction(Report):
    """A reproducer that fails as the job does. It prints as that file."""

    reduction: reduce_service_pb2.Reduction

    @property
    def reproducer(self) -> bytes:
        return self.reduction.reproducer.contents

    @property
    def command(self) -> list[str]:
        """The stock command line, with "%s" for the file."""
        return list(self.reduction.reproducer.command)

    @property
    def finished(self) -> bool:
        """False where the search was cut short."""
        return self.reduction.state == reduce_service_pb2.REDUCTION_STATE_FINISHED

    def save(self, path: StrPath) -> None:
        Path(path).write_bytes(self.reproducer)

    def __str__(self) -> str:
        return self.reproducer.decode(errors="replace")

    def __repr__(self) -> str:
        sizes = self.reduction
        return f"<mlird.Reduction of {sizes.original.ops} ops to {sizes.reduced.ops}>"


@dataclass(frozen=True, repr=False)
class Audit(Report):
    response: audit_service_pb2.AuditResponse

    @property
    def findings(self) -> Sequence[audit_service_pb2.Finding]:
        return self.response.findings

    def __str__(self) -> str:
        verdict = "" if self.findings else "Nothing was found."
        return _joined(_describe(audit=self.response), verdict)

    def __repr__(self) -> str:
        return f"<mlird.Audit with {len(self.findings)} findings>"


@dataclass(frozen=True, repr=False)
class Blame(Report):
    options: trace_service_pb2.BlameOptions
    response: trace_service_pb2.BlameResponse

    @property
    def entries(self) -> Sequence[trace_service_pb2.BlameEntry]:
        return self.response.entries

    def __str__(self) -> str:
        task = assist_pb2.BlameTask(options=self.options, response=self.response)
        return _joined(_describe(blame=task))

    def __repr__(self) -> str:
        return f"<mlird.Blame with {len(self.entries)} entries>"


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    response: comparison_pb2.Comparison
    _text: str

    @property
    def agree(self) -> bool:
        return self.response.agree

    def __str__(self) -> str:
        return _joined(self._text)

    def __repr__(self) -> str:
        return f"<mlird.Comparison: they {'agree' if self.agree else 'differ'}>"


@dataclass(frozen=True, repr=False)
class TraceStep:
    """The input, or one run of one pass on one op. Its IR is None where there is none."""

    step: trace_service_pb2.TraceStep
    before: str | None
    after: str | None

    @property
    def number(self) -> int:
        return self.step.number

    @property
    def pass_name(self) -> str:
        return self.step.pass_name

    @property
    def symbol(self) -> str:
        return self.step.ops[-1].symbol

    @property
    def changed(self) -> bool:
        return self.step.changed

    def diff(self) -> str:
        if self.changed and self.after is None:
            raise UsageError("a trace without IR has no diffs")
        return "" if self.before is None or self.after is None else diff(self.before, self.after)

    def __repr__(self) -> str:
        on = f"@{self.symbol}" if self.symbol else self.step.ops[-1].name
        return f"<mlird.TraceStep {self.number}: {self.pass_name or 'the input'} on {on}>"


@dataclass(frozen=True, repr=False)
class Trace(Report):
    """What each pass did. It prints as a tree, and a notebook shows its page."""

    tree: trace_service_pb2.TraceTree
    # One HTML file that needs no other. Empty for a trace without IR.
    html: str
    _text: str

    @cached_property
    def steps(self) -> list[TraceStep]:
        texts = {text.id: text.text for text in self.tree.texts}
        return [
            TraceStep(step, texts.get(step.ir_before), texts.get(step.ir_after))
            for step in self.tree.steps
        ]

    @property
    def error(self) -> JobError | None:
        """What a compile would have raised."""
        return error_of(self.tree.result)

    def save(self, path: StrPath) -> None:
        if not self.html:
            raise UsageError("a trace without IR has no page")
        Path(path).write_text(self.html, "utf-8")

    def _repr_html_(self) -> str | None:
        # Without a base, the page's links to its steps would lead to the notebook's own address.
        page = self.html.replace("<title>", '<base href="about:srcdoc"><title>', 1)
        # The frame keeps the page's styles, keys and script apart from the notebook's.
        return None if not self.html else (
            '<iframe sandbox="allow-scripts" title="Trace" style="width: 100%; height: 600px; '
            f'border: 0; resize: vertical" srcdoc="{html.escape(page)}"></iframe>'
        )

    def __str__(self) -> str:
        return _joined(self._text, messages_of(self.tree.result))

    def __repr__(self) -> str:
        return f"<mlird.Trace of {len(self.tree.steps)} steps>"
