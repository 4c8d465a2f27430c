"""The commands that explain, run and step a module."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import mlird
import numpy
import pytest
from support import CRASH, MANY_FUNCTIONS, MARKED, SUM, TEST_WORKER, eventually, output_of, stock


def identity(kind):
    return f"func.func @f(%x: {kind}) -> {kind} {{ return %x : {kind} }}"


@pytest.mark.parametrize("dtype, element", [
    ("?", "i1"), ("i1", "i8"), ("i2", "i16"), (">i4", "i32"), ("i8", "index"), ("u1", "i8"),
    ("f2", "f16"), ("f4", "f32"), (">f8", "f64"), ("c8", "complex<f32>"), ("c16", "complex<f64>"),
])
def test_an_array_comes_back_as_it_went(dtype, element):
    given = (numpy.arange(12).reshape(3, 4) % 5).astype(dtype).T[::2]
    array = mlird.run(identity(f"tensor<?x3x{element}>"), inputs=[given]).array
    numpy.testing.assert_array_equal(array, given)
    assert array.itemsize == given.itemsize and array.flags.writeable


@pytest.mark.parametrize("kind, value, dtype", [
    ("i32", -7, "i4"), ("i1", True, "?"), ("f32", 2.5, "f4"), ("f64", numpy.float64(0.1), "f8"),
    ("tensor<2x2xbf16>", [[1.5, -2], [3, 4]], "f4"), ("tensor<2xi1>", (True, False), "?"),
    ("i16", numpy.int16(-3), "i2"), ("i4", -3, "i1"), ("i24", -3, "i4"),
    ("f32", float("inf"), "f4"),
])
def test_numbers_and_lists_take_the_arguments_type(kind, value, dtype):
    array = numpy.asarray(mlird.run(identity(kind), inputs=[value]))
    numpy.testing.assert_array_equal(array, value)
    assert array.dtype == dtype


def test_a_run_gives_results_then_changed_arguments_and_what_was_printed():
    ran = mlird.run("""func.func @f(%x: i32, %out: memref<2xi32>) -> i32 {
      linalg.fill ins(%x : i32) outs(%out : memref<2xi32>)
      vector.print %x : i32
      return %x : i32
    }""", inputs=[3, numpy.zeros(2, "i4")], repeat=2)
    returned, changed = ran
    assert (returned, list(changed), ran.printed[:2]) == (3, [3, 3], "3\n")
    assert ran.seconds > 0
    with pytest.raises(mlird.UsageError, match="2 results"):
        ran.array


def test_a_wrong_input_and_a_failing_program_are_errors():
    with pytest.raises(mlird.Error, match="tensor<2xf32>, and its input is '2xf64'"):
        mlird.run(identity("tensor<2xf32>"), inputs=[numpy.zeros(2)])
    with pytest.raises(TypeError, match="one item for each argument"):
        mlird.run(identity("tensor<2xf32>"), inputs=numpy.zeros(2, "f4"))
    with pytest.raises(mlird.ProgramError):
        mlird.run('func.func @f(%ok: i1) { cf.assert %ok, "no"\n return }', inputs=[False])


def test_a_trace_has_each_passs_ir_and_the_programs_tree_and_page():
    trace = mlird.trace(SUM, "cse,symbol-dce")
    assert [(step.pass_name, step.changed) for step in trace.steps[1:]] == [
        ("cse", True), ("symbol-dce", False)
    ]
    assert trace.steps[1].after.strip() == stock(SUM, "--cse").strip()
    assert re.search(r"(?m)^-.*arith.muli", trace.steps[1].diff())
    assert "symbol-dce" in str(trace) and trace.error is None
    assert mlird.trace(SUM, "cse", ir=False)._repr_html_() is None


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on the PATH")
def test_a_notebook_shows_the_traces_page_and_its_keys_work(tmp_path):
    # Its patterns must not match themselves: before the first layout, innerText has scripts too.
    driver = """<script>(async () => {
      const shows = async (text) => {
        while (!text.test(document.body.innerText)) await new Promise((go) => setTimeout(go));
      };
      await shows(/arith[.]muli %arg/);
      document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown', bubbles: true}));
      await shows(/cf[.]br .bb/);
      while (!location.hash) await new Promise((go) => setTimeout(go));
      console.log('SHOWN AT ' + location.href);
    })()</script>"""
    trace = mlird.trace(SUM, "cse,convert-scf-to-cf")
    cell = dataclasses.replace(trace, html=trace.html + driver)._repr_html_()
    Path("notebook.html").write_text(cell)
    words = [
        "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        "--enable-logging=stderr", f"--user-data-dir={tmp_path}/profile",
        *["--no-sandbox"] * (os.geteuid() == 0), f"file://{tmp_path}/notebook.html",
    ]
    with open("log", "w") as log, subprocess.Popen(words, stderr=log) as browser:
        try:
            eventually(lambda: b"SHOWN AT" in Path("log").read_bytes())
        finally:
            browser.terminate()
    assert b"SHOWN AT about:srcdoc#step=2" in Path("log").read_bytes()


def test_a_trace_of_a_crash_holds_it_and_one_that_never_began_raises():
    trace = mlird.trace(MANY_FUNCTIONS, CRASH)
    assert isinstance(trace.error, mlird.CrashError)
    assert [s.symbol for s in trace.steps if s.number == trace.tree.failing_step] == ["victim"]
    with pytest.raises(mlird.CompileError, match="canonicalize"):
        mlird.trace(SUM, "canonicalise")


def test_why_gives_the_programs_report_and_a_repair_that_works():
    why = mlird.why(SUM, "convert-arith-to-llvm", emit="llvm")
    assert "scf.for" in [op.name for op in why.ops]
    assert isinstance(why.error, mlird.CompileError)
    assert "add convert-scf-to-cf" in str(why)
    assert "define i32 @sum_of_squares" in mlird.compile(SUM, why.repair, emit="llvm").text


def test_lower_finds_a_pipeline_or_says_what_is_left():
    found = mlird.lower(SUM)
    assert found.pipeline == output_of("mlird", "lower", SUM).strip()
    assert "define i32" in mlird.compile(SUM, found, emit="llvm").text
    with pytest.raises(mlird.LoweringError, match="it leaves 1 'my.op'"):
        mlird.lower('func.func @f() { "my.op"() : () -> ()\n return }',
                    flags="--allow-unregistered-dialect")
    with pytest.raises(mlird.CompileError) as caught:
        mlird.lower("module { wrong }")
    assert type(caught.value) is mlird.CompileError


def test_bisect_names_the_pass():
    found = mlird.bisect(MARKED, "cse,wrong,canonicalize", inputs=[1, 2], reduce=True)
    assert found.guilty.pass_name == "wrong" and "// RUN:" in found.reduced
    assert "Pass 2, wrong, changes the result" in str(found)
    assert mlird.bisect(MARKED, "cse").guilty is None


def test_reduce_keeps_only_what_crashes():
    seen = []
    small = mlird.reduce(MANY_FUNCTIONS, CRASH, on_progress=seen.append)
    assert small.finished and seen[-1].reproducer == small.reproducer
    assert small.reduction.reduced.ops <= 3 and "arith.addi" not in str(small)
    with pytest.raises(mlird.UsageError, match="nothing to reduce"):
        mlird.reduce(SUM, "cse")
    with pytest.raises(mlird.UsageError, match="(?s)give `error`.*failed on purpose"):
        mlird.reduce(SUM, "fault{kind=error}")
    assert "scf.for" not in str(mlird.reduce(SUM, "fault{kind=error}", error="on purpose"))


def test_audit_blame_and_compare_print_as_the_program_does():
    audit = mlird.audit(SUM, "fault{kind=chance}")
    assert [finding.pass_name for finding in audit.findings] == ["fault"] and "fault" in str(audit)
    assert not mlird.audit(SUM, "cse").findings
    blame = mlird.blame(SUM, "cse", op="arith.muli")
    assert blame.entries[0].removed.count == 1
    assert str(blame) == output_of("mlird", "blame", SUM, "-p", "cse", "--op", "arith.muli").strip()
    line = blame.entries[0].removed.locations[0].location.line
    followed = str(mlird.blame(SUM, "cse", line=line))
    assert "arith.muli replaced by arith.muli" in followed
    assert followed == output_of("mlird", "blame", SUM, "-p", "cse", "--line", str(line)).strip()
    assert mlird.compare(SUM, "cse", other_pipeline="cse,cse").agree
    assert mlird.compare(SUM, "cse", other_toolchain="default").agree
    comparison = mlird.compare(SUM, "cse", other_pipeline="symbol-dce")
    assert not comparison.agree and "arith.muli" in str(comparison)


def test_the_queries_answer():
    assert mlird.check("affine-loop-tile") == "builtin.module(func.func(affine-loop-tile))"
    with pytest.raises(mlird.CompileError, match="did you mean 'top-down'"):
        mlird.check("canonicalize{top-dwn=false}")
    assert "cse" in [one.name for one in mlird.passes("common sub")]
    assert "scf" in mlird.dialects() and "scf.for" in mlird.ops("scf")
    with pytest.raises(mlird.UsageError, match="did you mean 'linalg'"):
        mlird.ops("linlag")
    assert mlird.status().pid == json.loads(output_of("mlird", "status", "--json"))["pid"]


def test_a_toolchain_is_added_used_and_removed(monkeypatch):
    monkeypatch.delenv("MLIRD_SERVER")
    try:
        assert mlird.add_toolchain("mine", TEST_WORKER).error == ""
        assert [one.toolchain.name for one in mlird.toolchains()] == ["default", "mine"]
        assert "subf" in mlird.compile(MARKED, "wrong", toolchain="mine").text
        monkeypatch.setenv("MLIRD_TOOLCHAIN", "mine")
        assert "subf" in mlird.compile(MARKED, "wrong").text
        mlird.remove_toolchain("mine")
        assert len(mlird.toolchains()) == 1
    finally:
        mlird.stop()


def test_steps_go_forward_and_back_and_add_up_to_a_pipeline():
    start = mlird.step(SUM)
    first = start.apply("cse")
    second = first.apply("builtin.module(canonicalize)").apply(["affine-loop-tile", "symbol-dce"])
    other = second.back(2).apply("convert-scf-to-cf")
    assert start.text == stock(SUM) and start.diff() == ""
    assert re.search(r"(?m)^-.*arith.muli", first.diff())
    assert "cf.br" in other.diff(second) and other.parent is first
    for step in (start, second, other):
        assert step.text == stock(SUM, f"--pass-pipeline={step.pipeline}")
    assert mlird.run(second, inputs=[10]).array == 285
    with pytest.raises(mlird.UsageError, match="before the input"):
        first.back(2)


def test_a_step_runs_only_its_own_passes_and_outlasts_the_server(start_server):
    server = start_server()
    with mlird.Client(server.address) as client:
        # This pass gives another result each time that it runs.
        first = mlird.step(SUM, client=client, cache=False).apply("fault{kind=chance}")
        seen = re.search(r"fault.seen = \S+", first.text)[0]
        server.stop()
        server.start()
        second = first.apply("cse")
        assert seen in second.text and second.text.count("arith.muli") == 1
        assert seen not in first.back().apply("fault{kind=chance}").text


def test_a_step_keeps_what_bytecode_would_lose():
    module = """#domain = #llvm.alias_scope_domain<id = distinct[0]<>>
      module attributes {a.a = #llvm.alias_scope<id = distinct[1]<>, domain = #domain>,
                         a.b = #llvm.alias_scope<id = distinct[2]<>, domain = #domain>} {}"""
    step = mlird.step(module, name="a.mlir").apply("cse")
    assert step.text == stock(input=module)
    with pytest.raises(mlird.CompileError, match="a.mlir:2:7"):
        step.apply("fault{kind=error}")


def test_an_error_in_a_later_step_points_into_the_input():
    Path("a.mlir").write_text("\n\nfunc.func @f() { return }")
    with pytest.raises(mlird.CompileError, match="a.mlir:3:1: error: failed on purpose"):
        mlird.step("a.mlir").apply("cse").apply("func.func(fault{kind=error})")


def test_a_comment_in_a_list_of_passes_ends_with_its_item():
    lines = ["# Tidy up.", "canonicalize # first", "", "func.func(", "cse,", "sccp)"]
    assert mlird.check(lines) == "builtin.module(canonicalize,func.func(cse,sccp))"


def test_a_line_of_a_step_is_one_of_its_text():
    step = mlird.step(SUM).apply("cse")
    line = next(i for i, text in enumerate(step.text.splitlines(), 1) if "arith.subi" in text)
    assert mlird.blame(step, "canonicalize", line=line).response.history.ops[0].name == "arith.subi"


def test_a_missing_file_costs_a_batch_only_that_result():
    good, missing = mlird.batch([SUM, "missing.mlir"], "cse")
    assert isinstance(good, mlird.Result) and isinstance(missing, FileNotFoundError)


@pytest.mark.parametrize("call, complaint", [
    (lambda: mlird.trace(SUM, "cse", passes=["csee"]), "check their names"),
    (lambda: mlird.trace(SUM, "cse", ir=False).steps[1].diff(), "has no diffs"),
    (lambda: mlird.compile(SUM, "cse", client="localhost:1"), "is an mlird.Client"),
    (lambda: mlird.compile(SUM, b"cse"), "a pipeline is text"),
    (lambda: mlird.compile(SUM, command="mlir-opt --cse"), "a list of words"),
    (lambda: mlird.reduce(SUM), "give its pipeline"),
])
def test_a_mistake_is_named(call, complaint):
    with pytest.raises((mlird.UsageError, TypeError), match=complaint):
        call()


def test_wrong_arguments_of_a_program_are_not_counted_as_the_servers_failure():
    with pytest.raises(mlird.UsageError):
        mlird.run(SUM, entry="absent")
    assert not re.search(r"\d lost", output_of("mlird", "status"))
