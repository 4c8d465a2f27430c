"""Lets a forked process, as multiprocessing makes them, call a server too.

A child of a process in which gRPC's threads run waits for them without end. They stop once no
channel is left, so idle channels are closed before a fork, and opened again when they are needed.
"""

from __future__ import annotations

import os
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ._errors import UsageError

_THREAD_NAMES = ("grpc_", "event_engine", "lifeguard", "default-executo", "resolver-execut")
_PATIENCE_SECONDS = 1


class Connected(Protocol):
    def _close_if_idle(self) -> bool:
        """Returns whether it has closed a channel."""


clients: weakref.WeakSet[Connected] = weakref.WeakSet()
_ran_at_fork = False
_is_broken = False


def check() -> None:
    if _is_broken:
        raise UsageError(
            "this process was forked while gRPC was in use, and so cannot call a server; use "
            "threads, mlird.batch, or multiprocessing's start method 'spawn'"
        )


def _grpc_runs() -> bool:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            if (thread / "comm").read_bytes().decode(errors="replace").startswith(_THREAD_NAMES):
                return True
    return False


def _before() -> None:
    global _ran_at_fork
    has_closed = any([client._close_if_idle() for client in list(clients)])
    end = time.monotonic() + _PATIENCE_SECONDS * has_closed
    while (runs := _grpc_runs()) and time.monotonic() < end:
        time.sleep(0.001)
    _ran_at_fork = runs


def _in_child() -> None:
    global _is_broken
    _is_broken |= _ran_at_fork


os.register_at_fork(before=_before, after_in_child=_in_child)
