"""From a caller's arguments to a job, and that job's way to its result."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from . import _program
from ._blobs import LARGE_BYTES, TemporaryFile, blob_at
from ._client import Client, StrPath, listed, or_default
from ._errors import JobWarning, ServiceError, UsageError, format_diagnostic, plain
from ._results import Lowering
from .v1 import diagnostic_pb2, job_pb2
from .v1.assist_pb2 import AssistRequest, AssistResponse, PrepareTask, SettleTask
from .v1.result_pb2 import JobResult

M = TypeVar("M", bound=Message)
Seconds = float | timedelta
Pipeline = str | os.PathLike[str] | Sequence[str] | Lowering
Emit = Literal["mlir", "bytecode", "llvm", "bc", "asm", "obj"]


class JobOptions(TypedDict, total=False):
    """What every function with a job takes."""

    client: Client | None
    # What diagnostics call a module that is no file.
    name: str
    # More flags of mlir-opt, such as "--allow-unregistered-dialect".
    flags: Sequence[str]
    # A stock command line in place of the pipeline. The module is its standard input.
    command: Sequence[StrPath]
    # More files and folders for the job to see, and the names of environment variables.
    send: Sequence[StrPath]
    send_env: Sequence[str]
    timeout: Seconds | None
    # In bytes.
    memory: int
    cache: bool
    toolchain: StrPath | None


class CodeOptions(JobOptions, total=False):
    """For machine code, as `mlird compile` has them."""

    opt_level: int
    target: str
    cpu: str
    features: str


def duration(seconds: Seconds | None) -> Duration | None:
    if seconds is None:
        return None
    time = seconds.total_seconds() if isinstance(seconds, timedelta) else seconds
    if not isinstance(time, (int, float)) or not 0 < time <= 365 * 24 * 3600:
        raise UsageError(f"{seconds!r} is not a number of seconds between zero and a year")
    return Duration(seconds=int(time), nanos=int(time % 1 * 1e9))


def _bytes(count: float | None) -> int | None:
    if count is not None and not (isinstance(count, (int, float)) and 0 < count < 1 << 62):
        raise UsageError(f"{count!r} is not a number of bytes, such as 512 << 20")
    return None if count is None else int(count)


def emit_field(form: str | None) -> Any:
    forms = [name[5:].lower() for name in job_pb2.Emit.keys()[1:]]
    if form is not None and form not in forms:
        raise UsageError(f"cannot emit {form!r}; the forms are {', '.join(forms)}")
    return job_pb2.Emit.Value(f"EMIT_{form or 'unspecified'}".upper())


def toolchain_field(toolchain: StrPath | None) -> str:
    name = os.environ.get("MLIRD_TOOLCHAIN", "") if toolchain is None else toolchain
    return name if isinstance(name, str) and "/" not in name else os.path.abspath(name)


def _with_absolute_plugin(flag: str) -> str:
    """The server loads a plugin itself, and is in another folder."""
    name, _, path = flag.partition("=")
    return f"{name}={os.path.abspath(path)}" if name.endswith("-plugin") and path else flag


def _is_path(text: str) -> bool:
    if "\n" in text or "\0" in text or len(text) > 4096:
        return False
    # A module has one of these, unless it is empty. A missing file must not pass for bad IR.
    return os.path.exists(text) or bool(text.strip()) and not re.search(r'[{("%]|^\s*//', text)


class Order:
    """A job, with what it takes to send it. Not thread-safe."""

    def __init__(
        self, module: object, pipeline: Pipeline | None, options: Mapping[str, Any],
        known: type = JobOptions,
    ) -> None:
        if unknown := options.keys() - known.__annotations__.keys():
            names = ", ".join(known.__annotations__)
            raise TypeError(f"no option {min(unknown)!r} here; those of a job are {names}")
        if isinstance(options.get("command"), str) and " " in options["command"]:
            raise TypeError("a command is a list of words, such as ['mlir-opt', '--cse']")
        self.client = or_default(options.get("client"))
        self.job = job_pb2.Job(
            flags=map(_with_absolute_plugin, listed(options.get("flags", ()))),
            command=map(os.fsencode, listed(options.get("command", ()))),
            timeout=duration(options.get("timeout")),
            memory_limit_bytes=_bytes(options.get("memory")),
            no_cache=not options.get("cache", True),
            toolchain=toolchain_field(options.get("toolchain")),
            optimization_level=options.get("opt_level"),
            target=options.get("target"),
            cpu=options.get("cpu"),
            features=options.get("features"),
        )
        self._take_module(module)
        self.job.input_name = os.fspath(options.get("name", self.job.input_name))
        if self.job.command:
            self.job.working_directory = os.getcwdb()
        if pipeline is not None or not self.job.command:
            self.job.pipeline = self.pipeline_text(pipeline)
        self._paths = [os.fsencode(path) for path in listed(options.get("send", ()))]
        self._variables = listed(options.get("send_env", ()))

    def _readable(self, path: StrPath) -> Path:
        within = self.client.within
        if within is not None and not any(map(Path(path).resolve().is_relative_to, within)):
            raise ServiceError(
                f"{os.fspath(path)!r} is outside the folders that may be read", "PERMISSION_DENIED"
            )
        return Path(path)

    def _take_module(self, module: Any) -> None:
        if hasattr(module, "_as_result"):
            result = module._as_result()
            if result._file:
                return self._take_file(result._file)
            module = result.output
        elif hasattr(module, "read"):
            module = module.read()
            module = module.encode() if isinstance(module, str) else module
        if isinstance(module, os.PathLike) or isinstance(module, str) and _is_path(module):
            path = self._readable(module)
            self.job.input_name = os.fsencode(module).decode(errors="replace")
            if path.stat().st_size < LARGE_BYTES:
                self.job.input = path.read_bytes()
            else:
                self.job.input_blob.CopyFrom(blob_at(path))
        elif isinstance(module, (bytes, bytearray, memoryview)):
            self._take_bytes(module)
        elif isinstance(module, str) or type(module).__module__ != "builtins":
            self._take_bytes(str(module).encode(errors="surrogateescape"))
        else:
            raise TypeError(
                "a module is a path, text, bytes, or an object that prints as one, and not "
                + type(module).__name__
            )

    def _take_bytes(self, contents: bytes | bytearray | memoryview) -> None:
        if len(contents) < LARGE_BYTES:
            self.job.input = bytes(contents)
        else:
            self._take_file(TemporaryFile(contents))

    def _take_file(self, file: TemporaryFile) -> None:
        self._input_file = file
        self.job.input_blob.CopyFrom(blob_at(file.path))

    def pipeline_text(self, pipeline: Pipeline | None) -> str:
        if isinstance(pipeline, str) and pipeline.startswith("@"):
            pipeline = Path(pipeline[1:])
        if isinstance(pipeline, os.PathLike):
            return self._readable(pipeline).read_text("utf-8-sig", "replace")
        if isinstance(pipeline, Lowering):
            return pipeline.pipeline
        passes = listed(pipeline or "any()")
        if not all(isinstance(one, str) for one in passes):
            raise TypeError(f"a pipeline is text, a list of passes or a path, and not {pipeline!r}")
        # A line break counts as a comma, and ends a comment too.
        return "\n".join(passes)

    def assist(self, request: AssistRequest, purpose: str) -> AssistResponse:
        return self.client._assist(request, purpose)

    def prepare(self) -> None:
        """Has the `mlird` program add the files that the job names."""
        within = self.client.within
        task = PrepareTask(
            job=self.job, paths=self._paths, variables=self._variables,
            # No file is under the null device, and an empty list would allow all.
            within=None if within is None else map(os.fsencode, within or [Path(os.devnull)]),
        )
        self.job = self.assist(AssistRequest(prepare=task), "to send a job's files").job

    def send(
        self, method: str, request: Any, response: type[M],
        on_message: Callable[[M], object] | None = None, *, searches: bool = False,
        output: str | None = None,
    ) -> M:
        """Puts the job into `request`. Any response has a `result`.

        Starting the `mlird` program takes as long as a small job, and few jobs read a file. So a
        job goes without, and again only if its result tells of one that is here. A call that
        `searches` may not tell, and gets its files first if it has an option that could name one.
        """
        def call() -> tuple[M, JobResult]:
            request.job.CopyFrom(self.job)
            answer = self.client.call(method, request, response, on_message, output)
            return answer, getattr(answer, "result")

        has_options = "=" in self.job.pipeline or self.job.flags
        is_prepared = (
            self._paths or self._variables or os.environ.get("MLIRD_SEND_ENV") or self.job.command
            or self.job.cpu == "native" or searches and has_options and _program.find()
        )
        if is_prepared:
            self.prepare()
        answer, result = call()
        if not is_prepared and has_options and any(map(_is_here, result.missing_files)):
            self.prepare()
            if self.job.files or self.job.unsent_folders:
                answer, result = call()
        self.settle(result)
        return answer

    def settle(self, result: JobResult) -> None:
        """Writes the files that the job names as outputs, and warns of what it went without."""
        if self.client.within is not None:
            return
        has_missed = any(map(_is_here, result.missing_files)) or any(
            name in os.environb for name in result.missing_variables
        )
        if result.files or result.removed_files or has_missed and _program.find():
            task = SettleTask(job=self.job, result=result)
            task.job.ClearField("input")
            task.result.ClearField("output")
            for text in self.assist(AssistRequest(settle=task), "to write a job's files").warnings:
                _warn(plain(text))


def _is_here(name: bytes) -> bool:
    return b"\0" not in name and os.path.exists(name)


def warn_of(diagnostics: Iterable[diagnostic_pb2.Diagnostic]) -> None:
    for said in diagnostics:
        if said.severity == diagnostic_pb2.SEVERITY_WARNING:
            _warn(format_diagnostic(said))


def _warn(text: str) -> None:
    """Points at the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, JobWarning, stacklevel=level)
