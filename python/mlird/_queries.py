"""The commands that take no job. Each returns the protocol's own messages."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TypeVar

from google.protobuf.message import Message

from . import _program
from ._client import Client, StrPath, listed, or_default
from ._errors import UsageError
from ._jobs import toolchain_field
from .v1 import crash_store_service_pb2 as store
from .v1 import pipeline_service_pb2 as catalog
from .v1 import server_service_pb2 as server
from .v1 import toolchain_service_pb2 as compilers
from .v1.farm_pb2 import FarmServerStatus, FarmStatus

M = TypeVar("M", bound=Message)


def _command(words: list[str], response: M, client: Client | None) -> M:
    """For what is more than one RPC, as on a farm, or must not start a server."""
    return _program.command(words, response, or_default(client)._variables)


def passes(
    word: str = "", *, toolchain: StrPath | None = None, client: Client | None = None
) -> list[catalog.PassDescription]:
    """The passes and registered pipelines with `word` in their name or summary."""
    request = catalog.ListPassesRequest(word=word, toolchain=toolchain_field(toolchain))
    method = "PipelineService/ListPasses"
    return list(or_default(client).call(method, request, catalog.ListPassesResponse).passes)


def _dialects(
    name: str, toolchain: StrPath | None, client: Client | None
) -> catalog.ListDialectsResponse:
    request = catalog.ListDialectsRequest(name=name, toolchain=toolchain_field(toolchain))
    method = "PipelineService/ListDialects"
    return or_default(client).call(method, request, catalog.ListDialectsResponse)


def dialects(*, toolchain: StrPath | None = None, client: Client | None = None) -> list[str]:
    return [dialect.name for dialect in _dialects("", toolchain, client).dialects]


def ops(
    dialect: str, *, toolchain: StrPath | None = None, client: Client | None = None
) -> list[str]:
    """The names of a dialect's ops."""
    found = _dialects(dialect, toolchain, client)
    if not dialect or not found.dialects:
        nearest = " or ".join(map(repr, found.suggestions))
        hint = nearest and f"; did you mean {nearest}?"
        raise UsageError(f"there is no dialect {dialect!r}{hint}")
    return [op.name for op in found.dialects[0].ops]


def toolchains(*, client: Client | None = None) -> list[compilers.ToolchainStatus]:
    request, response = compilers.ListToolchainsRequest(), compilers.ListToolchainsResponse
    found = or_default(client).call("ToolchainService/ListToolchains", request, response)
    return list(found.toolchains)


def add_toolchain(
    name: str, program: StrPath | None = None, *, pass_plugins: Sequence[StrPath] = (),
    dialect_plugins: Sequence[StrPath] = (), client: Client | None = None,
) -> compilers.ToolchainStatus:
    """Adds a compiler to the user's own server. If it does not start, `error` says why."""
    words = [
        "toolchains", *(f"--pass-plugin={path}" for path in listed(pass_plugins)),
        *(f"--dialect-plugin={path}" for path in listed(dialect_plugins)),
        "--", "add", name, *([] if program is None else [os.fspath(program)]),
    ]
    return _command(words, compilers.AddToolchainResponse(), client).status


def remove_toolchain(name: str, *, client: Client | None = None) -> None:
    _command(["toolchains", "--", "rm", name], compilers.RemoveToolchainResponse(), client)


def status(*, client: Client | None = None) -> server.GetStatusResponse:
    request = server.GetStatusRequest()
    return or_default(client).call("ServerService/GetStatus", request, server.GetStatusResponse)


def jobs(*, client: Client | None = None) -> list[server.JobStatus]:
    """Those that are running or queued."""
    return list(_command(["jobs"], server.ListJobsResponse(), client).jobs)


def cancel(job_id: int, *, client: Client | None = None) -> None:
    _command(["cancel", str(job_id)], server.CancelJobResponse(), client)


def stop(grace: float = 10, *, client: Client | None = None) -> None:
    """Stops the server. Its jobs get `grace` seconds to finish."""
    _command(["stop", f"--grace={max(grace, 1e-3):f}s"], server.StopResponse(), client)


def farm(*, client: Client | None = None) -> list[FarmServerStatus]:
    """The servers behind a farm's proxy."""
    return list(_command(["farm"], FarmStatus(), client).servers)


def crashes(*, client: Client | None = None) -> list[store.StoredCrash]:
    """The crashes that the server has seen, one for each bug, without their reproducers."""
    return list(_command(["crashes", "list"], store.ListCrashesResponse(), client).crashes)


def crash(crash_id: str, *, client: Client | None = None) -> store.StoredCrash:
    return _command(["crashes", "--", "show", crash_id], store.StoredCrash(), client)


def replay_crashes(
    ids: Sequence[str] = (), *, toolchain: str | None = None, client: Client | None = None
) -> list[store.CrashReplay]:
    """Runs the stored reproducers again: those of `ids`, or else all."""
    flags = [] if toolchain is None else [f"--toolchain={toolchain}"]
    words = ["crashes", *flags, "--", "replay", *listed(ids)]
    return list(_command(words, store.ReplayCrashesResponse(), client).replays)


def remove_crashes(ids: Sequence[str], *, client: Client | None = None) -> None:
    if ids:
        _command(["crashes", "--", "rm", *listed(ids)], store.RemoveCrashesResponse(), client)
