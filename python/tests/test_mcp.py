"""The official MCP client drives mlird-mcp."""

import asyncio
import os
import re
from pathlib import Path

import mlird
import pytest
from support import (
    CRASH, HANG, LIBRARY, MANY_FUNCTIONS, MARKED, SUM, TEST_WORKER, eventually, stock, with_library,
)

mcp = pytest.importorskip("mcp", reason="this Python lacks the library 'mcp'")


class Session:
    def __init__(self, client):
        self.client = client

    async def ask(self, tool, fails=False, **arguments):
        answer = await self.client.call_tool(tool, arguments)
        assert answer.isError == fails, answer.content[0].text
        return answer.content[0].text

    async def read(self, reference):
        return (await self.client.read_resource(reference)).contents[0].text


def talk(conversation, *folders):
    async def main():
        program = mcp.StdioServerParameters(
            command="mlird-mcp", args=list(map(str, folders)), env=dict(os.environ)
        )
        with open("mcp.log", "w") as log:
            async with mcp.stdio_client(program, log) as streams:
                async with mcp.ClientSession(*streams) as client:
                    await client.initialize()
                    await conversation(Session(client))

    asyncio.run(main())


def references(text):
    return re.findall(r"mlird://ir/\w+", text)


def test_it_lowers_a_module_and_runs_it():
    async def conversation(session):
        pipeline = (await session.ask("lower", module="sum.mlir")).splitlines()[0]
        lowered = references(await session.ask("compile", module="sum.mlir", pipeline=pipeline))[0]
        assert await session.read(lowered) == stock(SUM, f"--pass-pipeline={pipeline}")
        assert "define i32" in await session.ask("compile", module=lowered, emit="llvm")
        assert "result 0: 285" in await session.ask("run", module="sum.mlir", inputs=[10])

    talk(conversation, SUM.parent)


def test_it_reports_a_crash_and_reduces_it():
    async def conversation(session):
        report = await session.ask("compile", fails=True, module=MANY_FUNCTIONS, pipeline=CRASH)
        assert "SIGSEGV" in report and "// RUN:" in await session.read(references(report)[0])
        answer = await session.ask("reduce", module=MANY_FUNCTIONS, pipeline=CRASH)
        small = await session.read(references(answer)[0])
        assert "Reduced 13 ops to " in answer and "arith.addi" not in small
        with pytest.raises(mlird.CrashError):
            mlird.compile(small, "func.func(fault{kind=segv})")

    talk(conversation)


def test_it_steps_forward_and_back():
    async def conversation(session):
        first = await session.ask("step", module=SUM.read_text(), pipeline="cse")
        start, after = references(first)
        assert re.search(r"(?m)^-.*arith.muli", first)
        assert "Nothing changed" in await session.ask("step", module=after, pipeline="cse")
        other = await session.ask("step", module=start, pipeline="convert-scf-to-cf")
        assert "so far: builtin.module(convert-scf-to-cf)" in other
        assert await session.read(references(other)[1]) == stock(SUM, "--convert-scf-to-cf")

    talk(conversation)


def test_the_other_tools_answer_and_all_are_described():
    async def conversation(session):
        text = SUM.read_text()
        for tool, arguments, expected in [
            ("trace", {"module": text, "pipeline": "cse,inline", "passes": ["cse"]}, "@@"),
            ("why", {"module": text, "pipeline": "cse", "to_llvm": True}, "add convert-scf-to-cf"),
            ("bisect", {"module": MARKED, "pipeline": "cse,wrong", "reduce": True}, "2, wrong"),
            ("check", {"pipeline": "affine-loop-tile"}, "func.func(affine-loop-tile)"),
            ("passes", {"word": "canonicalize"}, "top-down=<bool>"),
            ("dialects", {"name": "scf"}, "scf.while"),
            ("toolchains", {}, "default: MLIR"),
        ]:
            assert expected in await session.ask(tool, **arguments)
        assert "did you mean" in await session.ask("check", fails=True, pipeline="canonicalise")
        assert "no 'passes'" in await session.ask("compile", fails=True, module=text, passes="cse")
        assert "make it again" in await session.ask("show", fails=True, reference="mlird://ir/0")
        tools = (await session.client.list_tools()).tools
        assert len(tools) == 13 and all(tool.description for tool in tools)

    talk(conversation)


def test_a_long_answer_is_cut_and_all_of_it_can_be_read():
    module = "".join(f"func.func private @f{n}()\n" for n in range(5000))
    module += f'func.func private @long() attributes {{data = "{"x" * 20000}y{"x" * 5000}"}}'

    async def conversation(session):
        answer = await session.ask("compile", module=module)
        assert len(answer) < 5000 and "@f0()" in answer and "@long()" in answer
        reference = references(answer)[0]
        assert await session.read(reference) == stock(input=module)
        found = await session.ask("show", reference=reference, containing="@f2500(")
        assert found == "2502:   func.func private @f2500()"
        page = await session.ask("show", reference=reference, line=100)
        following = int(re.search(r"from line (\d+)\]$", page)[1])
        assert len(page) < 13000 and page.splitlines()[-2].startswith(f"{following - 1}:")
        assert "xyx" in await session.ask("show", reference=reference, line=5002, column=20000)

    talk(conversation)


def test_it_reads_only_under_its_folders_and_writes_nothing(tmp_path):
    given = tmp_path / "given"
    given.mkdir()
    (given / "a.mlir").write_text(LIBRARY)
    Path("other.mlir").write_text(LIBRARY)
    (given / "link.mlir").symlink_to("../other.mlir")

    async def conversation(session):
        assert "from_library" in await session.ask(
            "compile", module="module {}", pipeline=with_library("a.mlir"))
        for path in ("../other.mlir", "link.mlir", str(tmp_path / "other.mlir")):
            for tool in ("compile", "step", "trace", "why", "lower", "run", "bisect", "reduce"):
                for module, pipeline in [(path, "cse"), (MARKED, "@" + path),
                                         (MARKED, with_library(path))]:
                    assert "outside the folders" in await session.ask(
                        tool, fails=True, module=module, pipeline=pipeline)
        located = await session.ask("compile", fails=True, pipeline="fault{kind=error}",
                                    module='module {} loc("../other.mlir":2:3)')
        assert "other.mlir:2:3" in located and "named_sequence" not in located
        await session.ask("compile", fails=True, module=MARKED, toolchain=str(TEST_WORKER))
        await session.ask("compile", module=MARKED, pipeline="snapshot-op-locations{filename=new}")

    talk(conversation, given)
    assert sorted(path.name for path in given.iterdir()) == ["a.mlir", "link.mlir"]


def test_a_cancelled_request_ends_its_job_and_holds_up_no_other():
    async def conversation(session):
        number = session.client._request_id
        hung = asyncio.create_task(session.ask("compile", module=MARKED, pipeline=HANG))
        await asyncio.to_thread(eventually, mlird.jobs)
        assert "arith.addf" in await session.ask("compile", module=MARKED)
        await session.client.send_notification(mcp.types.ClientNotification(
            mcp.types.CancelledNotification(params={"requestId": number})))
        await asyncio.to_thread(eventually, lambda: not mlird.jobs())
        hung.cancel()
        assert "scf" in await session.ask("dialects")

    talk(conversation)
