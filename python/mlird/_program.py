"""The `mlird` program, which decides what this package does not decide a second time."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from typing import TypeVar

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message

from ._cancel import ended_by
from ._errors import ServiceError, plain, status_error
from .v1.assist_pb2 import AssistRequest, AssistResponse

M = TypeVar("M", bound=Message)


def find() -> str | None:
    """On the PATH, or else beside the interpreter, for an environment that is not activated."""
    return shutil.which("mlird") or shutil.which("mlird", path=os.path.dirname(sys.executable))


def _run(words: list[str], variables: Mapping[str, str], purpose: str, given: bytes = b"") -> bytes:
    program = find()
    if program is None:
        raise ServiceError(
            f"the program 'mlird' is not on the PATH, and is needed {purpose}",
            "FAILED_PRECONDITION",
        )
    pipe = subprocess.PIPE
    variables = {**os.environ, **variables, "MLIRD_NAME_FLAGS": "0"}
    with subprocess.Popen(
        [program, *words], stdin=pipe, stdout=pipe, stderr=pipe, env=variables
    ) as process, ended_by(process.kill):
        output, error = process.communicate(given)
    if process.returncode != 0 and not output:
        said = plain(error.decode(errors="replace")).strip()
        raise ServiceError(f"{program} ended with status {process.returncode}: {said}")
    return output


def command(words: list[str], response: M, variables: Mapping[str, str], purpose: str = "") -> M:
    """Fills `response` from what `mlird WORDS --json` prints."""
    purpose = purpose or f"for '{words[0]}'"
    answer = json.loads(_run([words[0], "--json", *words[1:]], variables, purpose))
    if isinstance(error := answer.get("error"), dict):
        raise status_error(error["code"], error["message"])
    json_format.ParseDict(answer, response, ignore_unknown_fields=True)
    return response


def assist(
    request: AssistRequest, purpose: str, variables: Mapping[str, str] = {}
) -> AssistResponse:
    output = _run(["assist"], variables, purpose, request.SerializeToString())
    response = AssistResponse.FromString(output)
    if response.error_code:
        code = next(code for code in grpc.StatusCode if code.value[0] == response.error_code)
        raise status_error(code.name, response.error_message)
    return response
