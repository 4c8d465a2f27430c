"""The commands that take a job.

A module is a path, MLIR text, bytes, an earlier result, or anything that prints as a module. A
pipeline is its text, a list of passes, or a file as "@FILE" or a Path.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from ._blobs import TemporaryFile
from ._cancel import Cancellation, ended_by
from ._client import StrPath, listed
from ._errors import JobError, LoweringError, UsageError, raise_if_failed
from ._jobs import (
    CodeOptions, Emit, JobOptions, Order, Pipeline, Seconds, duration, emit_field, toolchain_field,
    warn_of,
)
from ._results import (
    Audit, Bisection, Blame, Comparison, Lowering, Reduction, Result, Run, Trace, Why,
)
from .v1.assist_pb2 import AssistRequest, CompareTask
from .v1.audit_service_pb2 import AuditRequest, AuditResponse
from .v1.bisect_service_pb2 import BisectRequest, BisectResponse
from .v1.compile_service_pb2 import CompileRequest, CompileResponse
from .v1.job_pb2 import Job
from .v1.lower_service_pb2 import LowerRequest, LowerResponse
from .v1.pipeline_service_pb2 import CheckPipelineRequest, CheckPipelineResponse
from .v1.reduce_service_pb2 import ReduceRequest, ReduceResponse
from .v1.result_pb2 import OUTCOME_FAILED, OUTCOME_OK
from .v1.run_service_pb2 import ProgramCall, RunRequest, RunResponse
from .v1.trace_service_pb2 import (
    BlameOptions, BlameRequest, BlameResponse, TraceOptions, TraceRequest,
)
from .v1.why_service_pb2 import WhyRequest, WhyResponse

if TYPE_CHECKING:
    from typing_extensions import Unpack


def compile_order(order: Order) -> Result:
    file = TemporaryFile() if order.job.input_blob.size else None
    result = order.send(
        "CompileService/Compile", CompileRequest(), CompileResponse,
        output=file.path if file else None,
    ).result
    raise_if_failed(result)
    warn_of(result.diagnostics)
    return Result(result, order.job.emit, file if result.HasField("output_blob") else None)


def compile(
    module: object = b"", pipeline: Pipeline | None = None, *, emit: Emit | None = None,
    lower: bool = False, reproduce: bool = False, **options: Unpack[CodeOptions],
) -> Result:
    """Runs the pipeline, or raises a JobError.

    `lower` adds the passes that the pipeline lacks to reach LLVM IR. With `reproduce`, a
    CompileError has a reproducer too.
    """
    order = Order(module, pipeline, options, CodeOptions)
    order.job.MergeFrom(Job(emit=emit_field(emit), lower=lower, reproduce_failure=reproduce))
    return compile_order(order)


def batch(
    modules: Iterable[object], pipeline: Pipeline | None = None, *, emit: Emit | None = None,
    lower: bool = False, at_once: int = 16, **options: Unpack[CodeOptions],
) -> list[Result | JobError | OSError]:
    """Compiles many modules. Gives each one's result or error, in their order."""
    def one(module: object) -> Result | JobError | OSError:
        try:
            return compile(module, pipeline, emit=emit, lower=lower, **options)
        except (JobError, OSError) as error:
            return error

    jobs = Cancellation()
    with ThreadPoolExecutor(at_once) as pool, ended_by(jobs.cancel):
        return list(pool.map(jobs.run, [partial(one, module) for module in listed(modules)]))


def check(pipeline: Pipeline, module: object = b"", **options: Unpack[JobOptions]) -> str:
    """Returns the pipeline as it would run, or raises a CompileError that says what is wrong."""
    order = Order(module, pipeline, options)
    response = order.send(
        "PipelineService/CheckPipeline", CheckPipelineRequest(), CheckPipelineResponse
    )
    raise_if_failed(response.result)
    warn_of(response.result.diagnostics)
    return response.pipeline


def trace(
    module: object = b"", pipeline: Pipeline | None = None, *, passes: Sequence[str] = (),
    symbols: Sequence[str] = (), changed_only: bool = False, ir: bool = True, elide: bool = False,
    locations: bool = False, **options: Unpack[JobOptions],
) -> Trace:
    """Tells what each pass did, also in a job that fails. `elide` leaves out large constants."""
    order = Order(module, pipeline, options)
    order.prepare()
    wanted = TraceOptions(
        ir_before=ir, ir_after=ir, passes=listed(passes), changed_only=changed_only,
        symbols=[symbol.removeprefix("@") for symbol in listed(symbols)],
        elide_constants=elide, locations=locations, lineage=ir, pattern_times=True,
        elide_resources=True,
    )
    request = AssistRequest(trace=TraceRequest(job=order.job, options=wanted))
    answer = order.assist(request, "to trace")
    order.settle(answer.tree.result)
    if not answer.tree.steps:
        raise_if_failed(answer.tree.result)
    if len(answer.tree.steps) == 1 and (passes or symbols) and not changed_only:
        raise_if_failed(answer.tree.result)
        raise UsageError("the job ran no pass that `passes` and `symbols` leave; check their names")
    return Trace(answer.tree, answer.page.decode(), answer.text)


def blame(
    module: object = b"", pipeline: Pipeline | None = None, *, op: str = "", line: int = 0,
    **options: Unpack[JobOptions],
) -> Blame:
    """Names the passes and patterns that created and removed ops such as "memref.alloc",
    or follows the ops that start on a `line` of the module."""
    if bool(op) == bool(line) or not isinstance(line, int) or line < 0:
        raise UsageError("give either op, such as 'memref.alloc', or a line, counted from 1")
    if op and "." not in op:
        raise UsageError(f"{op!r} lacks its dialect; write a full name, such as 'memref.alloc'")
    if line and hasattr(module, "back"):
        module = str(module)  # A step's bytecode has the lines of its first input.
    request = BlameRequest(options=BlameOptions(op_name=op, line=line))
    response = Order(module, pipeline, options).send("TraceService/Blame", request, BlameResponse)
    raise_if_failed(response.result)
    response.result.ClearField("output")
    return Blame(request.options, response)


def why(
    module: object = b"", pipeline: Pipeline | None = None, *, op: str = "",
    emit: Emit | None = None, max_ops: int = 100, repair: bool = True,
    **options: Unpack[JobOptions],
) -> Why:
    """Says why ops were not converted. With emit="llvm", also what keeps the module from that."""
    order = Order(module, pipeline, options)
    order.job.emit = emit_field(emit)
    request = WhyRequest(op_name=op, max_ops=max_ops, skip_other_passes=not repair)
    response = order.send("WhyService/Why", request, WhyResponse)
    if not response.report.kinds:
        raise_if_failed(response.result)
    response.result.ClearField("output")
    return Why(response)


def lower(
    module: object, pipeline: Pipeline | None = None, *, budget: Seconds | None = None,
    **options: Unpack[JobOptions],
) -> Lowering:
    """Finds a pipeline that reaches LLVM IR, or repairs one, or raises a LoweringError."""
    request = LowerRequest(budget=duration(budget))
    order = Order(module, pipeline, options)
    response = order.send("LowerService/Lower", request, LowerResponse, searches=True)
    if response.pipeline:
        return Lowering(response)
    result = response.result
    if result.outcome == OUTCOME_FAILED and not (response.report.kinds or result.failed_pass):
        raise_if_failed(result)  # The input or the pipeline is at fault.
    raise LoweringError(response)


def _program_call(
    inputs: Sequence[object], entry: str, seed: int, shared_libs: Sequence[StrPath]
) -> ProgramCall:
    from ._arrays import to_argument

    if not isinstance(inputs, (list, tuple)):
        raise TypeError("inputs is a list with one item for each argument, such as [x] or [x, 2.5]")
    libraries = [os.path.realpath(path, strict=True) for path in listed(shared_libs)]
    return ProgramCall(
        entry=entry.removeprefix("@"), seed=seed, arguments=map(to_argument, inputs),
        shared_libraries=map(os.fsencode, libraries),
    )


def run(
    module: object, pipeline: Pipeline | None = None, *, inputs: Sequence[object] = (),
    entry: str = "", seed: int = 0, repeat: int = 0, shared_libs: Sequence[StrPath] = (),
    **options: Unpack[CodeOptions],
) -> Run:
    """Runs the pipeline, lowers what is left, and calls `entry`: "main", or the only function.

    `inputs` are NumPy arrays, numbers or lists. Further arguments get random values from `seed`.
    """
    request = RunRequest(call=_program_call(inputs, entry, seed, shared_libs))
    request.call.repeat = repeat
    order = Order(module, pipeline, options, CodeOptions)
    response = order.send("RunService/Run", request, RunResponse, searches=True)
    raise_if_failed(response.result)
    warn_of(response.result.diagnostics)
    return Run(response)


def bisect(
    module: object, pipeline: Pipeline, *, inputs: Sequence[object] = (), entry: str = "",
    seed: int = 0, shared_libs: Sequence[StrPath] = (), tolerance: float | None = None,
    absolute_tolerance: float | None = None, reduce: bool = False, budget: Seconds | None = None,
    **options: Unpack[CodeOptions],
) -> Bisection:
    """Finds the pass that changes what a program computes. `reduce` also shrinks the program."""
    request = BisectRequest(
        call=_program_call(inputs, entry, seed, shared_libs), tolerance=tolerance,
        absolute_tolerance=absolute_tolerance, reduce=reduce, budget=duration(budget),
    )
    order = Order(module, pipeline, options, CodeOptions)
    response = order.send("BisectService/Bisect", request, BisectResponse, searches=True)
    if response.differs_from_itself:
        response.result.diagnostics.add(
            severity="SEVERITY_ERROR",
            message=f"the program differs from itself: in a second run, {response.difference}",
        )
    if not response.HasField("guilty"):
        raise_if_failed(response.result)
    return Bisection(response)


def reduce(
    module: object = b"", pipeline: Pipeline | None = None, *, error: str | None = None,
    budget: Seconds | None = None, on_progress: Callable[[Reduction], object] | None = None,
    **options: Unpack[JobOptions],
) -> Reduction:
    """Shrinks a crash or a hang, or else a diagnostic that matches the RE2 expression `error`.

    `on_progress` gets the best so far, which is all that is left after an interrupt.
    """
    def tell(response: ReduceResponse) -> None:
        if on_progress and response.HasField("reduction"):
            on_progress(Reduction(response.reduction))

    request = ReduceRequest(error_pattern=error, budget=duration(budget))
    order = Order(module, pipeline, options)
    response = order.send("ReduceService/Reduce", request, ReduceResponse, tell, searches=True)
    if response.HasField("reduction"):
        return Reduction(response.reduction)
    if response.result.outcome == OUTCOME_OK and not error:
        hint = "" if pipeline or order.job.command else "; give its pipeline, a reproducer's too"
        raise UsageError(f"the job succeeds, so there is nothing to reduce{hint}")
    raise UsageError(
        (f"no diagnostic of the job matches {error!r}" if error
         else "the job reports an error and does not crash; to reduce that, give `error`")
        + ("" if response.result.outcome == OUTCOME_OK else f"\n{JobError(response.result)}")
    )


def audit(
    module: object = b"", pipeline: Pipeline | None = None, **options: Unpack[JobOptions]
) -> Audit:
    """Looks for faults of passes that an ordinary run can miss."""
    order = Order(module, pipeline, options)
    response = order.send("AuditService/Audit", AuditRequest(), AuditResponse)
    if not response.findings:
        raise_if_failed(response.result)
    response.result.ClearField("output")
    return Audit(response)


def compare(
    module: object = b"", pipeline: Pipeline | None = None, *,
    other_pipeline: Pipeline | None = None, other_toolchain: StrPath | None = None,
    emit: Emit | None = None, **options: Unpack[CodeOptions],
) -> Comparison:
    """Runs a job again with another pipeline or on another compiler, and shows where they part."""
    if (other_pipeline is None) == (other_toolchain is None):
        raise UsageError("give either other_pipeline or other_toolchain")
    order = Order(module, pipeline, options, CodeOptions)
    order.job.emit = emit_field(emit)
    own = Job(pipeline=order.job.pipeline, toolchain=order.job.toolchain or "default")
    other = Job(
        pipeline=own.pipeline if other_pipeline is None else order.pipeline_text(other_pipeline),
        toolchain=toolchain_field(other_toolchain or own.toolchain),
    )
    for variant in (other, own):  # The job gets the files that either one reads.
        order.job.MergeFrom(variant)
        order.prepare()
    request = AssistRequest(compare=CompareTask(job=order.job, other=other))
    answer = order.assist(request, "to compare")
    return Comparison(answer.comparison, answer.text)
