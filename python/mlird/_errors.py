"""What goes wrong, and a job's messages as text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .v1 import crash_pb2, diagnostic_pb2, lower_service_pb2, result_pb2

_SHOWN_DIAGNOSTICS = 10
_SHOWN_CHARACTERS = 2000
_SHOWN_COLUMNS = 200


class Error(Exception):
    """The base of this package's errors."""


class UsageError(Error, ValueError):
    """An argument, or a variable such as MLIRD_SERVER, makes no sense."""


class ServiceError(Error):
    """The server was unreachable, or refused the call. `code` is gRPC's, such as "NOT_FOUND"."""

    def __init__(self, message: str, code: str = "UNKNOWN") -> None:
        super().__init__(message)
        self.code = code


class JobWarning(UserWarning):
    """A warning of the compiler, or of a file or variable that a job ran without."""


class JobError(Error):
    """A job ran and did not succeed. `result` is all that the server said of it."""

    def __init__(self, result: result_pb2.JobResult) -> None:
        super().__init__(result)
        self.result = result

    @property
    def diagnostics(self) -> Sequence[diagnostic_pb2.Diagnostic]:
        return self.result.diagnostics

    @property
    def crash(self) -> crash_pb2.Crash | None:
        return self.result.crash if self.result.HasField("crash") else None

    @property
    def reproducer(self) -> bytes | None:
        """A file on which the stock tool fails too. `crash.reproducer` has its command."""
        return self.result.crash.reproducer.contents or None

    def __str__(self) -> str:
        return messages_of(self.result) or f"the job exited with {self.result.exit_code}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self).splitlines()[0]!r})"


class CompileError(JobError):
    """The compiler reported an error."""


class CrashError(JobError):
    """The compiler died."""


class LimitError(JobError):
    """The job was stopped at its limit of time, memory or output."""


class ProgramError(JobError):
    """The compiled program died, or exited with a failure."""


class LoweringError(CompileError):
    """No pipeline was found. `response` has the one that got furthest, and the ops it left."""

    def __init__(self, response: lower_service_pb2.LowerResponse) -> None:
        super().__init__(response.result)
        self.args = (response,)
        self.response = response

    def __str__(self) -> str:
        found = self.response
        left = ", ".join(f"{kind.count} '{kind.name}'" for kind in found.report.kinds)
        lines = [
            "no pipeline was found that takes the module to LLVM IR"
            + (" before the budget was spent" if found.out_of_time else ""),
            f"what got furthest is {found.furthest_pipeline}",
            left and f"it leaves {left}",
            messages_of(self.result),
            *found.caveats,
        ]
        return plain("\n".join(filter(None, lines)))


_ERRORS: dict[int, type[JobError]] = {
    result_pb2.OUTCOME_FAILED: CompileError,
    result_pb2.OUTCOME_CRASHED: CrashError,
    result_pb2.OUTCOME_TIMED_OUT: LimitError,
    result_pb2.OUTCOME_OUT_OF_MEMORY: LimitError,
    result_pb2.OUTCOME_PROGRAM_FAILED: ProgramError,
}


def error_of(result: result_pb2.JobResult) -> JobError | None:
    if result.outcome == result_pb2.OUTCOME_OK:
        return None
    return _ERRORS.get(result.outcome, JobError)(result)


def raise_if_failed(result: result_pb2.JobResult) -> None:
    if error := error_of(result):
        raise error


def status_error(code: str, message: str) -> Error:
    message = plain(message)
    return UsageError(message) if code == "INVALID_ARGUMENT" else ServiceError(message, code)


def plain(text: str) -> str:
    """Without the characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _place(location: diagnostic_pb2.Location) -> str:
    return f"{location.file}:{location.line}:{location.column}" if location.line else location.file


def format_diagnostic(said: diagnostic_pb2.Diagnostic) -> str:
    severity = diagnostic_pb2.Severity.Name(said.severity).removeprefix("SEVERITY_").lower()
    message = said.message[:_SHOWN_CHARACTERS] + "..." * (len(said.message) > _SHOWN_CHARACTERS)
    lines = [": ".join(filter(None, [_place(said.location), severity, message]))]
    if 0 < len(said.source_line) <= _SHOWN_COLUMNS:
        before = said.source_line.encode()[:max(said.location.column - 1, 0)]
        lines += [said.source_line, re.sub(r"[^\t]", " ", before.decode(errors="ignore")) + "^"]
    return plain("\n".join([*lines, *map(format_diagnostic, said.notes)]))


def messages_of(result: result_pb2.JobResult) -> str:
    """Short enough for a traceback. Where there are too many diagnostics, errors come first."""
    said = list(result.diagnostics)
    if len(said) > _SHOWN_DIAGNOSTICS:
        said.sort(key=lambda one: one.severity)
    lines = [format_diagnostic(one) for one in said[:_SHOWN_DIAGNOSTICS]]
    if len(said) > _SHOWN_DIAGNOSTICS:
        lines.append(f"... and {len(said) - _SHOWN_DIAGNOSTICS} more")
    crash = result.crash
    if result.HasField("crash") and crash.kind != crash_pb2.CRASH_KIND_ERROR:
        op = [crash.op_name, crash.op_symbol and f"@{crash.op_symbol}", _place(crash.op_location)]
        verdict = "verified" if crash.reproducer.verified else "not verified"
        facts = {
            "pass": crash.pass_name,
            "on": " ".join(filter(None, op)),
            "pattern": crash.pattern,
            "signature": crash.signature,
            "reproducer": crash.reproducer.contents.strip()
            and f"{verdict}: {crash.reproducer.description}",
        }
        lines += [crash.message, *(f"  {name:12}{fact!s}" for name, fact in facts.items() if fact)]
    elif not any(one.severity == diagnostic_pb2.SEVERITY_ERROR for one in said):
        lines.append(result.error_output[-_SHOWN_CHARACTERS:].decode(errors="replace").strip())
    return plain("\n".join(filter(None, lines)))
