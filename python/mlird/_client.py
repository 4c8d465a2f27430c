"""The gRPC edge: finding a server, calling it, and calling again."""

from __future__ import annotations

import ipaddress
import os
import random
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import grpc
from google.protobuf.message import Message

from . import _blobs, _fork, _program
from ._cancel import Cancellation, ended_by
from ._errors import Error, ServiceError, UsageError, status_error
from .v1.assist_pb2 import AssistRequest, AssistResponse
from .v1.server_service_pb2 import GetStatusResponse

M = TypeVar("M", bound=Message)
StrPath = str | os.PathLike[str]

_VARIABLES = (
    "MLIRD_SERVER", "MLIRD_TOKEN", "MLIRD_TOKEN_FILE", "MLIRD_TLS", "MLIRD_TLS_CA",
    "MLIRD_TLS_CERT", "MLIRD_TLS_KEY", "MLIRD_RETRY_TIME", "MLIRD_FALLBACK", "MLIRD_FARM_SERVER",
    "MLIRD_HOME",
)
_TLS_FILES = ("MLIRD_TLS_CA", "MLIRD_TLS_KEY", "MLIRD_TLS_CERT")
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),
    # A new channel must not inherit the last one's wait before it connects again.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.service_config_disable_resolution", 1),
]
_MAX_SOCKET_PATH_BYTES = 107
_FALLBACK_SECONDS = 30


class Attempt:
    """The calls of one try, which behind a farm's proxy all go to one server. Not thread-safe."""

    def __init__(self, channel: grpc.Channel, headers: dict[str, str], compress: bool) -> None:
        self._channel = channel
        self._headers = headers
        self._compression = grpc.Compression.Gzip if compress else None

    def call(
        self, method: str, requests: Iterable[Message], response: type[M],
        on_message: Callable[[M], object] | None = None,
    ) -> M:
        """Returns the last message. On the wire, a single answer is a stream of one."""
        kind, sent = (
            (self._channel.unary_stream, requests[0]) if isinstance(requests, list)
            else (self._channel.stream_stream, requests)
        )
        call = kind(f"/mlird.v1.{method}", _serialize, response.FromString)(
            sent, metadata=[header for header in self._headers.items() if header[1]],
            compression=self._compression,
        )
        last = response()
        with ended_by(call.cancel):
            for last in call:
                if on_message is not None:
                    on_message(last)
        if self._headers and (name := dict(call.initial_metadata()).get("mlird-server")):
            self._headers["mlird-server"] = name
        return last


def _serialize(message: Message) -> bytes:
    return message.SerializeToString()


class Client:
    """One connection to a server, made on first use and again after it is lost. Thread-safe.

    Pass it to any function as `client=`. An argument that is left out comes from its variable:
    MLIRD_SERVER, MLIRD_TOKEN, MLIRD_TLS, MLIRD_TLS_CA, MLIRD_TLS_CERT, MLIRD_TLS_KEY and
    MLIRD_RETRY_TIME. The server "" is the user's own, which is started if need be.

    With `within`, its jobs read only files under those folders, and none is written for them.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        tls: bool | None = None,
        tls_ca: StrPath | None = None,
        tls_cert: StrPath | None = None,
        tls_key: StrPath | None = None,
        retry_time: float | None = None,
        within: Iterable[StrPath] | None = None,
    ) -> None:
        given = {
            "MLIRD_SERVER": server, "MLIRD_TOKEN": token, "MLIRD_TLS": tls, "MLIRD_TLS_CA": tls_ca,
            "MLIRD_TLS_CERT": tls_cert, "MLIRD_TLS_KEY": tls_key, "MLIRD_RETRY_TIME": retry_time,
        }
        # The `mlird` program gets these too, and so reaches the same server.
        self._variables = {name: os.environ.get(name, "").strip() for name in _VARIABLES}
        self._variables |= {name: str(value) for name, value in given.items() if value is not None}
        self.server = self._variables["MLIRD_SERVER"]
        self.within = None if within is None else [Path(p).resolve() for p in listed(within)]

        self._is_remote = bool(self.server) and not self.server.startswith("unix:")
        if self._is_remote and not re.fullmatch(r"(\[[^/ ]+\]|[^/ :]+):\d+", self.server):
            raise UsageError(f"{self.server!r} is not an address; write unix:PATH, or HOST:PORT")
        fallback = self._variables["MLIRD_FALLBACK"]
        if fallback not in ("", "none", "local"):
            raise UsageError(f"MLIRD_FALLBACK: {fallback!r} is unknown; write local or none")
        self._local = Client("") if self.server and fallback == "local" else None
        self._local_until = 0.0
        self._retry_time = _seconds(
            self._variables["MLIRD_RETRY_TIME"] or ("0.5" if self._local else "5")
        )
        self._token = self._variables["MLIRD_TOKEN"]
        if not self._token and self._variables["MLIRD_TOKEN_FILE"]:
            self._token = self._read("MLIRD_TOKEN_FILE").decode("utf-8-sig", "replace").strip()
        if not re.fullmatch(r"[!-~]*", self._token + self._variables["MLIRD_FARM_SERVER"]):
            raise UsageError("a token or a farm's server has to be one word of ASCII")

        self._lock = threading.RLock()
        self._channel: grpc.Channel | None = None
        self._socket_folder: int | None = None
        self._calls = 0
        self._programs: set[Cancellation] = set()
        _fork.clients.add(self)

    def close(self) -> None:
        """Cancels the calls under way. A later call connects again."""
        with self._lock:
            if self._channel is not None:
                self._channel.close()
            self._forget()
            while self._programs:
                self._programs.pop().cancel()
        if self._local:
            self._local.close()

    def _forget(self) -> None:
        """The calls under way keep the channel until they end."""
        if self._socket_folder is not None:
            os.close(self._socket_folder)
        self._channel = self._socket_folder = None

    def _close_if_idle(self) -> bool:
        with self._lock:
            if self._channel is None or self._calls:
                return False
            self._channel.close()
            self._forget()
            return True

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"mlird.Client({self.server!r})"

    def call(
        self, method: str, request: Message, response: type[M],
        on_message: Callable[[M], object] | None = None, output: str | None = None,
    ) -> M:
        """Makes any RPC, such as "CompileService/Compile", and returns its last message.

        `output` is a file for a large output, which the result then tells of in `output_blob`.
        """
        def work(attempt: Attempt) -> M:
            if (job := getattr(request, "job", None)) is not None:
                _blobs.send(attempt, job, self._variables)
                if output:
                    os.truncate(output, 0)
                    job.output_blob.CopyFrom(_blobs.blob_at(output))
            answer = attempt.call(method, [request], response, on_message)
            if output and (blob := getattr(answer, "result").output_blob).chunks:
                _blobs.fetch(attempt, blob, output)
            return answer

        local = self._local if hasattr(request, "job") else None
        if local is None or time.monotonic() >= self._local_until:
            try:
                return self._retry(request, work)
            except ServiceError as error:
                if local is None or error.code != "UNAVAILABLE":
                    raise
            self._local_until = time.monotonic() + _FALLBACK_SECONDS
        return local._retry(request, work)

    def _assist(self, request: AssistRequest, purpose: str) -> AssistResponse:
        """A call that the `mlird` program makes, and that close() ends like any other."""
        program = Cancellation()
        with self._lock:
            self._programs.add(program)
        try:
            with ended_by(program.cancel):
                return program.run(lambda: _program.assist(request, purpose, self._variables))
        except ServiceError:
            if program in self._programs:
                raise
            raise ServiceError("the client was closed", "CANCELLED") from None
        finally:
            with self._lock:
                self._programs.discard(program)

    def _retry(self, request: Message, work: Callable[[Attempt], M]) -> M:
        payload = request.SerializeToString() if self._is_remote else b""
        digest, is_large = zlib.crc32(payload), len(payload) > 1024
        del payload
        tries, end = 0, None
        while True:
            headers = {} if not self._is_remote else {
                "authorization": self._token and f"Bearer {self._token}",
                # A farm's proxy sends equal requests to one server, and each next try to another.
                "mlird-digest": f"{tries}-{digest:08x}",
                "mlird-server": self._variables["MLIRD_FARM_SERVER"],
            }
            try:
                with self._connected() as channel:
                    return work(Attempt(channel, headers, is_large))
            except grpc.RpcError as failure:
                error = self._explain(failure.code().name, failure.details() or "")
            if not (isinstance(error, ServiceError) and error.code == "UNAVAILABLE"):
                raise error
            with self._lock:
                if self._channel is channel:
                    self._forget()
            end = end or time.monotonic() + self._retry_time
            pause = min(0.01 * 2 ** min(tries, 7), 1) * random.uniform(0.5, 1.5)
            if time.monotonic() + pause >= end:
                raise error
            time.sleep(pause)
            tries += 1

    def _explain(self, code: str, message: str) -> Error:
        if code == "RESOURCE_EXHAUSTED" and "larger than max" in message:
            code, message = "OUT_OF_RANGE", f"the request is past the server's limit: {message}"
        # gRPC's words for a call that a server has not begun, or that a proxy lost with its server.
        if code == "UNAVAILABLE" or re.match("Server Threadpool Exh|Received RST_STREAM", message):
            if self._is_remote and "failed to connect" in message and "refused" not in message:
                message += "; check whether it uses TLS, and the variables MLIRD_TLS_*"
            server = self.server or "the local server"
            return status_error("UNAVAILABLE", f"{server} is unavailable: {message}")
        return status_error(code, message)

    @contextmanager
    def _connected(self) -> Iterator[grpc.Channel]:
        _fork.check()
        with self._lock:
            if self._channel is None:
                self._channel = self._tcp_channel() if self._is_remote else self._unix_channel()
            channel = self._channel
            self._calls += 1
        try:
            yield channel
        finally:
            with self._lock:
                self._calls -= 1

    def _unix_channel(self) -> grpc.Channel:
        address = self.server
        if not address:
            purpose = "to start a server; or set MLIRD_SERVER to one that runs"
            status = _program.command(["status"], GetStatusResponse(), self._variables, purpose)
            address = next(one for one in status.addresses if one.startswith("unix:"))
        path = os.path.abspath(re.sub("^unix:(//)?", "", address))
        if len(os.fsencode(path)) > _MAX_SOCKET_PATH_BYTES:
            folder, name = os.path.split(path)
            try:
                self._socket_folder = os.open(folder, os.O_PATH)
            except OSError as error:
                raise ServiceError(f"{address} is unavailable: {error}", "UNAVAILABLE") from None
            path = f"/proc/self/fd/{self._socket_folder}/{name}"
        options = [*_CHANNEL_OPTIONS, ("grpc.default_authority", "localhost")]
        return grpc.insecure_channel("unix:" + quote(os.fsencode(path)), options)

    def _tcp_channel(self) -> grpc.Channel:
        is_loopback = _is_loopback(self.server.rpartition(":")[0].strip("[]"))
        options = [
            *_CHANNEL_OPTIONS,
            ("grpc.enable_http_proxy", int(not is_loopback)),
            # Notice during a long job that the server's machine is gone.
            ("grpc.keepalive_time_ms", 30_000),
            ("grpc.http2.max_pings_without_data", 0),
            # Despite its name, this is how long a silent address is given to connect.
            ("grpc.min_reconnect_backoff_ms", 2_000 if self._local else 20_000),
        ]
        authority, key, certificate = (self._variables[name] for name in _TLS_FILES)
        wanted = self._variables["MLIRD_TLS"].lower()
        if wanted not in ("", "1", "true", "yes", "0", "false", "no"):
            raise UsageError("MLIRD_TLS: write 1 or 0")
        # A token does not leave this machine in the clear unless that is asked for.
        by_default = authority or key or certificate or (self._token and not is_loopback)
        if not (wanted in ("1", "true", "yes") if wanted else by_default):
            return grpc.insecure_channel("dns:///" + self.server, options)
        if bool(key) != bool(certificate):
            raise UsageError("MLIRD_TLS_CERT and MLIRD_TLS_KEY go together")
        files = [self._read(name) if self._variables[name] else None for name in _TLS_FILES]
        credentials = grpc.ssl_channel_credentials(*files)
        return grpc.secure_channel("dns:///" + self.server, credentials, options)

    def _read(self, variable: str) -> bytes:
        try:
            return Path(self._variables[variable]).read_bytes()
        except OSError as error:
            raise UsageError(f"{variable}: {error}") from None


def listed(items: Any) -> list[Any]:
    """Takes one name for a list of one, and not for a list of its letters."""
    is_one = isinstance(items, (str, bytes)) or not isinstance(items, Iterable)
    return [items] if is_one else list(items)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _seconds(text: str) -> float:
    units = {"": 1, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
    part = r"(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h|$)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise UsageError(f"MLIRD_RETRY_TIME: {text!r} is not a time, such as 500ms, 2s or 10m")
    return sum(float(number) * units[unit] for number, unit in re.findall(part, text))


_default: tuple[list[str | None], Client] | None = None
_default_lock = threading.Lock()


def or_default(client: Client | None) -> Client:
    """The process's shared client follows the variables as they change."""
    global _default
    if isinstance(client, Client):
        return client
    if client is not None:
        raise TypeError(f"a client is an mlird.Client, such as mlird.Client({client!r})")
    variables = [os.environ.get(name) for name in _VARIABLES]
    with _default_lock:
        if _default is None or _default[0] != variables:
            _default = variables, Client()
        return _default[1]
