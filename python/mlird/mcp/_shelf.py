"""Keeps answers short: what is long is cut down, and kept under a reference."""

from __future__ import annotations

import itertools
import secrets
import threading
from collections import OrderedDict

import mlird

PREFIX = "mlird://ir/"
Kept = str | mlird.Step

_ANSWER_CHARACTERS = 4000
_PAGE_CHARACTERS = 12_000
_LINE_CHARACTERS = 400
_SHELF_BYTES = 1 << 30


class Shelf:
    """Drops the least recently used first. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: OrderedDict[str, tuple[Kept, int]] = OrderedDict()

    def put(self, item: Kept) -> str:
        # Not counted, so that a reference from an earlier run cannot name something else.
        reference = PREFIX + secrets.token_hex(4)
        entry = item, len(str(item))
        with self._lock:
            self._kept[reference] = entry
            size = sum(length for _, length in self._kept.values())
            while size > _SHELF_BYTES and len(self._kept) > 1:
                size -= self._kept.popitem(last=False)[1][1]
        return reference

    def get(self, reference: str) -> Kept:
        with self._lock:
            if reference not in self._kept:
                raise mlird.UsageError(f"{reference!r} is unknown or no longer kept; make it again")
            self._kept.move_to_end(reference)
            return self._kept[reference][0]

    def module(self, given: str) -> Kept:
        """What a tool's argument stands for."""
        return self.get(given.strip()) if given.lstrip().startswith(PREFIX) else given

    def short(self, text: str, reference: str | None = None) -> str:
        """A long text keeps its start and its end, where reports have their conclusion."""
        if len(text) <= _ANSWER_CHARACTERS:
            return text.rstrip("\n")
        lines = [_short_line(line) for line in text.splitlines()]
        first = _fitting(lines, _ANSWER_CHARACTERS * 2 // 3)
        last = _fitting(lines[:first - 1:-1], _ANSWER_CHARACTERS // 3)
        left_out = f"lines {first + 1} to {len(lines) - last} of {len(lines)} are left out"
        note = (
            f"[{left_out if first + last < len(lines) else 'long lines are cut'}; "
            f"`show` reads {reference or self.put(text)}]"
        )
        return "\n".join([*lines[:first], note, *lines[len(lines) - last:]])

    def page(self, reference: str, line: int, column: int, containing: str) -> str:
        lines = str(self.get(reference.strip())).splitlines()
        if not 1 <= line <= len(lines):
            raise mlird.UsageError(f"there is no line {line}; it has {len(lines)}")
        if column > 1:
            rest = lines[line - 1][column - 1:]
            more = f"\n[the line goes on at column {column + _PAGE_CHARACTERS}]"
            return rest[:_PAGE_CHARACTERS] + more * (len(rest) > _PAGE_CHARACTERS)
        numbers = [n for n in range(line, len(lines) + 1) if containing in lines[n - 1]]
        shown = [f"{n}: {_short_line(lines[n - 1])}" for n in numbers[:_PAGE_CHARACTERS]]
        count = _fitting(shown, _PAGE_CHARACTERS)
        if count < len(numbers):
            shown[count:] = [f"[{len(numbers) - count} more, from line {numbers[count]}]"]
        return "\n".join(shown) or f"No line from there on has {containing!r}."


def _short_line(line: str) -> str:
    """The middle goes, which in a long line of IR is a constant's data."""
    half = _LINE_CHARACTERS // 2
    if len(line) <= _LINE_CHARACTERS + 50:
        return line
    return f"{line[:half]}[{len(line) - 2 * half} characters from column {half + 1}]{line[-half:]}"


def _fitting(lines: list[str], characters: int) -> int:
    """How many of the first lines fit."""
    sizes = itertools.accumulate(len(line) + 1 for line in lines)
    return sum(1 for _ in itertools.takewhile(lambda size: size <= characters, sizes))
