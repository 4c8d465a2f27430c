"""Lets one thread end the calls that others make for it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Cancellation:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._enders: list[Callable[[], object]] = []
        self._cancelled = False

    def run(self, work: Callable[[], T]) -> T:
        """After cancel(), the calls of `work` that are under way or to come fail."""
        token = _current.set(self)
        try:
            return work()
        finally:
            _current.reset(token)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for end in self._enders:
                end()


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


@contextmanager
def ended_by(end: Callable[[], object]) -> Iterator[None]:
    """Calls `end` when this thread's work is cancelled, and when the block is left in any way."""
    scope = _current.get() or Cancellation()
    try:
        with scope._lock:
            scope._enders.append(end)
            if scope._cancelled:
                raise CancelledError
        yield
    finally:
        end()
        with scope._lock:
            if end in scope._enders:
                scope._enders.remove(end)
