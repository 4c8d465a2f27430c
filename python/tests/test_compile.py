"""Modules and pipelines in, and results and errors out."""

import io
import pickle
import subprocess
from datetime import timedelta
from pathlib import Path

import mlird
import pytest
from support import (
    CRASH, HANG, LIBRARY, MANY_FUNCTIONS, STOCK, SUM, TEST_WORKER, output_of, stock, with_library,
)


class Printable:
    def __str__(self):
        return SUM.read_text()


@pytest.mark.parametrize("make", [
    lambda: SUM, lambda: str(SUM), SUM.read_text, SUM.read_bytes, Printable,
    lambda: io.StringIO(SUM.read_text()), lambda: mlird.compile(SUM, emit="bytecode"),
    lambda: "\ufeff" + SUM.read_text().replace("\n", "\r\n"),
])
def test_every_form_of_a_module_gives_what_the_stock_tool_does(make):
    result = mlird.compile(make(), "canonicalize,cse")
    assert result.text == str(result) == stock(SUM, "--canonicalize", "--cse")


def test_every_form_of_a_pipeline_gives_the_same():
    Path("é 1").write_bytes(b"\xef\xbb\xbfcse,\r\ncanonicalize\r\n")
    for pipeline in ["cse,canonicalize", ["cse", "canonicalize"], "@é 1", Path("é 1")]:
        assert mlird.compile(SUM, pipeline).text == stock(SUM, "--cse", "--canonicalize")


def test_a_string_is_a_path_or_else_text():
    Path("a (é).mlir").write_text("module @from_file {}")
    assert "@from_file" in mlird.compile("a (é).mlir").text
    assert "@inline" in mlird.compile("module @inline {}").text
    assert mlird.compile("").text == stock(input="")
    with pytest.raises(FileNotFoundError, match="modle.mlir"):
        mlird.compile("modle.mlir")


@pytest.mark.parametrize("arguments, error, words", [
    ({"module": None}, TypeError, "not NoneType"),
    ({"module": [SUM]}, TypeError, "not list"),
    ({"timout": 1}, TypeError, "no option 'timout'"),
    ({"emit": "exe"}, mlird.UsageError, "the forms are mlir, bytecode"),
    ({"timeout": 0}, mlird.UsageError, "not a number of seconds"),
    ({"timeout": "2s"}, mlird.UsageError, "not a number of seconds"),
    ({"memory": "1G"}, mlird.UsageError, "not a number of bytes"),
    ({"toolchain": "none"}, mlird.ServiceError, "none"),
])
def test_a_wrong_argument_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        mlird.compile(**{"module": SUM, **arguments})


def test_an_error_holds_its_diagnostics():
    with pytest.raises(mlird.CompileError) as caught:
        mlird.compile("// é\nfunc.func @f() { return %x : i32 }", name="a.mlir")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.diagnostics[0].location.line == 2
    assert (error.crash, error.reproducer) == (None, None)
    assert str(error).splitlines() == [
        "a.mlir:2:25: error: use of undeclared SSA value name",
        "func.func @f() { return %x : i32 }",
        " " * 24 + "^",
    ]


def test_an_error_does_not_steer_a_terminal():
    with pytest.raises(mlird.CompileError) as caught:
        mlird.compile("func.func @f() { \x1b[2J }")
    assert "?[2J" in str(caught.value) and "\x1b" not in str(caught.value)


def test_a_crash_holds_a_reproducer_that_crashes_the_tool():
    with pytest.raises(mlird.CrashError, match="@victim") as caught:
        mlird.compile(MANY_FUNCTIONS, CRASH)
    crash = caught.value.crash
    assert (crash.pass_name, crash.reproducer.verified) == ("fault", True)
    Path("bug.mlir").write_bytes(caught.value.reproducer)
    words = [word.replace("%s", "bug.mlir") for word in crash.reproducer.command[1:]]
    assert subprocess.run([TEST_WORKER, *words], capture_output=True).returncode == -11

    assert crash.id in [stored.id for stored in mlird.crashes()]
    assert mlird.crash(crash.id).crash.reproducer.contents
    assert [replay.stored.id for replay in mlird.replay_crashes(crash.id)] == [crash.id]
    mlird.remove_crashes(crash.id)
    assert crash.id not in [stored.id for stored in mlird.crashes()]


def test_limits_end_a_job():
    with pytest.raises(mlird.LimitError, match="time"):
        mlird.compile(SUM, HANG, timeout=timedelta(milliseconds=200))
    with pytest.raises(mlird.LimitError, match="memory"):
        mlird.compile(SUM, "fault{kind=memory}", memory=200 << 20)


def test_a_compilers_warning_is_a_warning_at_the_call():
    with pytest.warns(mlird.JobWarning, match="gpu.module") as caught:
        mlird.compile(SUM, "gpu.module(cse)")
    assert caught[0].filename == __file__


def test_the_cache_can_be_turned_off():
    module = "module @cached {}"
    assert [mlird.compile(module, "cse").cached for _ in range(2)] == [False, True]
    assert not mlird.compile(module, "cse", cache=False).cached


def test_an_object_is_what_the_program_makes():
    result = mlird.compile(SUM, emit="obj", lower=True, opt_level=2, cpu="native")
    result.save("ours.o")
    output_of("mlird", "compile", SUM, "--emit=obj", "--lower", "-O2", "--cpu=native", "-o", "it.o")
    assert bytes(result) == Path("ours.o").read_bytes() == Path("it.o").read_bytes()
    with pytest.raises(mlird.UsageError, match="not text"):
        result.text


def test_a_stock_command_reads_its_files_or_the_module():
    lowered = mlird.compile(SUM, lower=True)
    lowered.save("lowered.mlir")
    expected = output_of(STOCK / "mlir-translate", "--mlir-to-llvmir", "lowered.mlir")
    command = ["mlir-translate", "--mlir-to-llvmir"]
    assert mlird.compile(lowered, command=command).text == expected
    assert mlird.compile(command=[*command, Path("lowered.mlir")]).text == expected


@pytest.mark.parametrize("named", ["library/a.mlir", "library"])
def test_a_job_gets_the_file_or_folder_that_its_pipeline_names(named):
    Path("library").mkdir()
    Path("library/a.mlir").write_text(LIBRARY)
    pipeline = with_library(named)
    assert "from_library" in mlird.compile(SUM, pipeline).text
    assert "from_library" in mlird.step(SUM).apply(pipeline).text
    assert "from_library" in mlird.trace(SUM, pipeline).steps[-1].after
    assert mlird.why(SUM, pipeline).error is None
    assert mlird.run(SUM, pipeline, inputs=[10]).array == 285


def test_a_jobs_files_are_written_where_it_names_them():
    mlird.compile(SUM, "cse", flags=["--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=out"])
    assert "sum_of_squares" in next(Path("out").rglob("*cse.mlir")).read_text()


def test_a_variable_is_sent_only_if_it_is_named(monkeypatch):
    monkeypatch.setenv("FAULT", "1")
    with pytest.warns(mlird.JobWarning, match="without the variable FAULT"):
        mlird.compile(SUM, "fault{kind=environment}")
    with pytest.raises(mlird.CrashError):
        mlird.compile(SUM, "fault{kind=environment}", send_env="FAULT")


def test_a_confined_client_reads_only_under_its_folders():
    for folder in ("in", "out", "in/links"):
        Path(folder).mkdir()
    for name in ("in/a.mlir", "out/a.mlir"):
        Path(name).write_text(LIBRARY)
    Path("in/links/a.mlir").symlink_to("../../out/a.mlir")
    with mlird.Client(within="in") as client:
        assert "from_library" in mlird.compile(SUM.read_text(), with_library("in/a.mlir"),
                                               client=client).text
        for path in ("out/a.mlir", "in/../out/a.mlir", "in/links/a.mlir", "in/links", "out"):
            for job in ({"module": path}, {"pipeline": "@" + path}, {"send": path},
                        {"pipeline": with_library(path)}):
                if path == "in/links" and ("module" in job or "@in/links" in job.values()):
                    continue  # That folder itself is inside, and is no file.
                with pytest.raises(mlird.ServiceError, match="outside"):
                    mlird.compile(**{"module": "module {}", **job}, client=client)
        mlird.compile("module {}", "cse", client=client,
                      flags=["--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=in/tree"])
    assert not Path("in/tree").exists()
    with pytest.raises(mlird.ServiceError, match="outside"):
        mlird.compile("module {}", with_library("in/a.mlir"), client=mlird.Client(within=[]))
