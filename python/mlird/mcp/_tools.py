"""The tools. A model reads each one's docstring and its arguments' descriptions."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from mcp.server.fastmcp import FastMCP
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

import mlird

from .._errors import format_diagnostic
from ..v1.diagnostic_pb2 import Diagnostic
from ..v1.pipeline_service_pb2 import PassDescription
from ._shelf import PREFIX, Shelf

Module = Annotated[str, Field(description=f"MLIR text, a file's path, or a {PREFIX} reference")]
Pipeline = Annotated[str, Field(description=(
    "Passes such as 'canonicalize,cse' or 'func.func(affine-loop-tile{tile-size=4})', or @FILE"
))]
Toolchain = Annotated[str | None, Field(
    description="A name from `toolchains`", pattern=r"^[\w.+-]*$"
)]
Unregistered = Annotated[bool, Field(description="Allow ops of dialects that the compiler lacks")]
Timeout = Annotated[float, Field(description="Seconds after which one run counts as hung", gt=0)]
Budget = Annotated[float, Field(description="Seconds to search for", gt=0)]
Entry = Annotated[str, Field(description="The function to call; by default main, or the only one")]
Inputs = Annotated[list[bool | int | float | str | list[Any]], Field(description=(
    "One for each argument: a number, which also fills a tensor, or nested lists. "
    "Further arguments are random"
))]

_DESCRIBED_PASSES = 5


class Tools:
    """Each public method is a tool, and runs on a thread of its own."""

    def __init__(self, client: mlird.Client, shelf: Shelf) -> None:
        self._client = client
        self._shelf = shelf

    def _job(
        self, toolchain: str | None, unregistered: bool = False, timeout: float | None = None
    ) -> dict[str, Any]:
        flags = ["--allow-unregistered-dialect"] * unregistered
        return {"client": self._client, "toolchain": toolchain, "flags": flags, "timeout": timeout}

    def _said(self, diagnostics: Iterable[Diagnostic]) -> str:
        return self._shelf.short("\n".join(map(format_diagnostic, diagnostics)))

    def _kept(self, what: str, text: str) -> str:
        reference = self._shelf.put(text)
        return f"{what} is {reference}:\n{self._shelf.short(text, reference)}"

    def compile(
        self, module: Module, pipeline: Pipeline = "",
        emit: Literal["mlir", "llvm", "asm"] = "mlir",
        lower: Annotated[bool, Field(description="Add the passes that reach LLVM IR")] = False,
        opt_level: Annotated[int, Field(ge=0, le=3)] = 0, unregistered: Unregistered = False,
        timeout: Timeout | None = None, toolchain: Toolchain = None,
    ) -> str:
        """Run passes on a module, as mlir-opt would. With none, parse and verify it."""
        result = mlird.compile(
            self._shelf.module(module), pipeline, emit=emit, lower=lower, opt_level=opt_level,
            **self._job(toolchain, unregistered, timeout),
        )
        return _lines(
            self._said(result.diagnostics), self._shelf.short(result.stderr),
            self._kept("The result", str(result)),
        )

    def step(
        self, module: Module, pipeline: Pipeline, unregistered: Unregistered = False,
        toolchain: Toolchain = None,
    ) -> str:
        """Apply passes and see the diff. Pass the reference that this gives as `module` to go on,
        or an earlier one to go back and try others. Those keep the first step's settings."""
        start = self._shelf.module(module)
        if not isinstance(start, mlird.Step):
            start = mlird.step(start, **self._job(toolchain, unregistered))
            module = self._shelf.put(start)
        end = start.apply(pipeline)
        return _lines(
            self._said(end.result.diagnostics),
            f"From {module.strip()} to {self._shelf.put(end)}",
            self._shelf.short(f"The pipeline so far: {end.pipeline}"),
            self._shelf.short(end.diff()) or "Nothing changed.",
        )

    def trace(
        self, module: Module, pipeline: Pipeline,
        passes: Annotated[list[str], Field(description="Only these, and with their diffs")] = [],
        symbols: Annotated[list[str], Field(description="Only passes on these functions")] = [],
        unregistered: Unregistered = False, toolchain: Toolchain = None,
    ) -> str:
        """List which ops each pass of a pipeline added and removed, and where it fails."""
        trace = mlird.trace(
            self._shelf.module(module), pipeline, passes=passes, symbols=symbols, ir=bool(passes),
            elide=True, **self._job(toolchain, unregistered),
        )
        diffs = [
            f"Step {step.number}, {step.pass_name}:\n{step.diff()}"
            for step in trace.steps if step.changed and step.pass_name in passes
        ]
        return _lines(self._shelf.short(str(trace)), self._shelf.short("\n".join(diffs)))

    def why(
        self, module: Module, pipeline: Pipeline = "",
        op: Annotated[str, Field(description="Only this op, with all that was tried")] = "",
        to_llvm: Annotated[bool, Field(description="The result should be LLVM IR")] = False,
        unregistered: Unregistered = False, toolchain: Toolchain = None,
    ) -> str:
        """Say why ops were not converted or rewritten, and how to repair the pipeline."""
        return self._shelf.short(str(mlird.why(
            self._shelf.module(module), pipeline, op=op, emit="llvm" if to_llvm else None,
            max_ops=10, **self._job(toolchain, unregistered),
        )))

    def lower(
        self, module: Module, pipeline: Pipeline = "", budget: Budget = 45,
        toolchain: Toolchain = None,
    ) -> str:
        """Find a pipeline that takes a module to LLVM IR, or repair the one given. The first line
        of the answer is that pipeline."""
        found = mlird.lower(
            self._shelf.module(module), pipeline, budget=budget, **self._job(toolchain)
        )
        edits = [f"{getattr(edit, 'pass')}: {edit.reason}".lstrip(": ") for edit in found.edits]
        return _lines(found.pipeline, self._shelf.short(_lines(*edits, *found.response.caveats)))

    def run(
        self, module: Module, pipeline: Pipeline = "", entry: Entry = "", inputs: Inputs = [],
        timeout: Timeout | None = None, toolchain: Toolchain = None,
    ) -> str:
        """Run the pipeline, lower what is left, call a function, and give what it printed and
        returned."""
        ran = mlird.run(
            self._shelf.module(module), pipeline, entry=entry, inputs=inputs,
            **self._job(toolchain, timeout=timeout),
        )
        return _lines(
            self._said(ran.response.result.diagnostics),
            f"Called @{ran.response.entry} : {ran.response.signature}", self._shelf.short(str(ran)),
        )

    def bisect(
        self, module: Module, pipeline: Pipeline, entry: Entry = "", inputs: Inputs = [],
        reduce: Annotated[bool, Field(description="Also shrink the program to a test")] = False,
        budget: Budget = 45, toolchain: Toolchain = None,
    ) -> str:
        """Find the pass, and its rewrite, that changes what a program computes."""
        found = mlird.bisect(
            self._shelf.module(module), pipeline, entry=entry, inputs=inputs, reduce=reduce,
            budget=budget, **self._job(toolchain),
        )
        test = self._kept("The test", found.reduced) if found.reduced else ""
        return _lines(self._shelf.short(str(found)), test)

    def reduce(
        self, module: Module, pipeline: Pipeline = "",
        error: Annotated[str, Field(description="Keep a diagnostic that this regex matches")] = "",
        budget: Budget = 45, unregistered: Unregistered = False, timeout: Timeout | None = None,
        toolchain: Toolchain = None,
    ) -> str:
        """Shrink a module and pipeline that crash or hang the compiler, or give an error."""
        small = mlird.reduce(
            self._shelf.module(module), pipeline, error=error, budget=budget,
            **self._job(toolchain, unregistered, timeout),
        )
        before, after = small.reduction.original, small.reduction.reduced
        return _lines(
            f"Reduced {before.ops} ops to {after.ops}, "
            f"and {before.passes} passes to {after.passes}.",
            "" if small.finished else "The budget was spent, so this is the best so far.",
            self._kept("The reproducer", str(small)),
        )

    def show(
        self, reference: Annotated[str, Field(description=f"{PREFIX}...")],
        line: Annotated[int, Field(description="The line to start at")] = 1,
        containing: Annotated[str, Field(description="Only lines with this text")] = "",
        column: Annotated[int, Field(description="Read that one line, uncut, from here")] = 1,
    ) -> str:
        """Read or search what an answer left out."""
        return self._shelf.page(reference, line, column, containing)

    def check(self, pipeline: Pipeline, toolchain: Toolchain = None) -> str:
        """Check a pipeline without running it, and give it as it would run, or its correction."""
        return mlird.check(pipeline, **self._job(toolchain))

    def passes(
        self, word: Annotated[str, Field(description="A part of a name or summary")] = "",
        toolchain: Toolchain = None,
    ) -> str:
        """Search the passes. Gives the options of an exact match, or of a few matches."""
        found = mlird.passes(word, toolchain=toolchain, client=self._client)
        found.sort(key=lambda one: (one.name != word, word not in one.name))
        few = len(found) <= _DESCRIBED_PASSES
        text = "\n".join(_describe(one, few or one.name == word) for one in found)
        return self._shelf.short(text) or f"No pass has {word!r} in its name or summary."

    def dialects(
        self, name: Annotated[str, Field(description="List this dialect's ops")] = "",
        toolchain: Toolchain = None,
    ) -> str:
        """List the dialects, or the ops of one."""
        asked: dict[str, Any] = {"toolchain": toolchain, "client": self._client}
        names = mlird.ops(name, **asked) if name else mlird.dialects(**asked)
        return self._shelf.short("\n".join(names)) or "It has no ops."

    def toolchains(self) -> str:
        """List the compilers that the server offers."""
        return self._shelf.short("\n".join(
            f"{one.toolchain.name}: {one.error or 'MLIR ' + (one.mlir_version or 'unknown')}"
            for one in mlird.toolchains(client=self._client)
        ))

    def _explain(self, error: Exception) -> str:
        text = self._shelf.short(str(error))
        if isinstance(error, mlird.JobError) and error.reproducer:
            reference = self._shelf.put(error.reproducer.decode(errors="replace"))
            text += f"\nThe reproducer is {reference}; `reduce` makes a small one, given this "
            text += "call's module and pipeline."
        if "allow-unregistered-dialect" in text:
            text += "\nHere that is `unregistered: true`."
        return text


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _describe(one: PassDescription, with_options: bool) -> str:
    anchor = one.anchor or one.anchor_interface
    options = [
        f"  {option.name}=<{'|'.join(option.choices) or option.type}>{',...' * option.is_list}"
        f"{option.default_value and f' (default {option.default_value})'}: {option.summary}"
        for option in one.options if with_options
    ]
    return _lines(f"{one.name}{anchor and f' (on {anchor})'}: {one.summary}", *options)


class _Server(FastMCP):  # type: ignore[misc]
    async def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        """The library would pass over a misspelled argument, and the job would go without it."""
        for tool in await self.list_tools():
            known = tool.inputSchema["properties"]
            if tool.name == name and (unknown := arguments.keys() - known.keys()):
                raise ValueError(f"{name} has no {min(unknown)!r}; it takes {', '.join(known)}")
        return await super().call_tool(name, arguments)


def make_server(client: mlird.Client) -> FastMCP:
    folders = ", ".join(map(str, client.within or ()))
    server = _Server("mlird", log_level="WARNING", instructions=(
        "Compiles, explains and runs MLIR. Long output is cut, and kept under a reference, which "
        "`show` reads and which every tool takes as its module. "
        + (f"Files can be read under {folders}; relative paths are in the first of those."
           if folders else "No files can be read, so give modules as text.")
    ))
    shelf = Shelf()
    tools = Tools(client, shelf)

    def add(tool: Callable[..., str]) -> None:
        @functools.wraps(tool)
        async def answer(**arguments: Any) -> CallToolResult:
            try:
                text, failed = await mlird.aio.call(tool, **arguments), False
            except (mlird.Error, OSError) as error:
                text, failed = tools._explain(error), True
            return CallToolResult(content=[TextContent(type="text", text=text)], isError=failed)

        server.add_tool(
            answer, description=" ".join((tool.__doc__ or "").split()), structured_output=False,
            annotations=ToolAnnotations(readOnlyHint=True, openWorldHint=False),
        )

    for name, member in vars(Tools).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            add(getattr(tools, name))

    async def whole(id: str) -> str:
        """The whole of a text that an answer refers to."""
        return await mlird.aio.call(str, shelf.get(PREFIX + id))

    server.resource(PREFIX + "{id}", name="ir", mime_type="text/plain")(whole)
    return server
