"""The commands as coroutines, for asyncio. Cancelling one ends its job on the server.

    results = await asyncio.gather(*(mlird.aio.compile(file, "cse") for file in files))

They share their connection with the plain functions. `call` does the same for any other call of
this package, such as `await mlird.aio.call(step.apply, "cse")`.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

from . import _commands, _queries, _steps
from ._cancel import Cancellation

P = ParamSpec("P")
T = TypeVar("T")

# The threads mostly wait, so this bounds only how many jobs stand in the server's queue at once.
_MAX_THREADS = 128


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(_MAX_THREADS, "mlird")


async def call(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    import asyncio  # It is slow to import, and whoever gets here has done that.

    calls = Cancellation()
    try:
        work = _pool(os.getpid()).submit(lambda: calls.run(lambda: function(*args, **kwargs)))
        return await asyncio.wrap_future(work)
    finally:
        calls.cancel()


def _coroutine(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(function)
    async def coroutine(*args: P.args, **kwargs: P.kwargs) -> T:
        return await call(function, *args, **kwargs)

    return coroutine


compile = _coroutine(_commands.compile)
batch = _coroutine(_commands.batch)
check = _coroutine(_commands.check)
trace = _coroutine(_commands.trace)
blame = _coroutine(_commands.blame)
why = _coroutine(_commands.why)
lower = _coroutine(_commands.lower)
run = _coroutine(_commands.run)
bisect = _coroutine(_commands.bisect)
reduce = _coroutine(_commands.reduce)
audit = _coroutine(_commands.audit)
compare = _coroutine(_commands.compare)
step = _coroutine(_steps.step)
passes = _coroutine(_queries.passes)
dialects = _coroutine(_queries.dialects)
ops = _coroutine(_queries.ops)
status = _coroutine(_queries.status)
