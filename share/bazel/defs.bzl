"""A rule that compiles MLIR with mlird, through one persistent worker for all of a build's actions."""

_EXTENSIONS = {
    "mlir": ".mlir",
    "bytecode": ".mlirbc",
    "llvm": ".ll",
    "bc": ".bc",
    "asm": ".s",
    "obj": ".o",
}

_WORKER = {
    "requires-worker-protocol": "proto",
    "supports-multiplex-sandboxing": "1",
    "supports-multiplex-workers": "1",
    "supports-worker-cancellation": "1",
    "supports-workers": "1",
}

def _declare_output(ctx, src):
    path = src.short_path.removeprefix(ctx.label.package + "/").replace("../", "__/")
    stem = path.removesuffix("." + src.extension)
    return ctx.actions.declare_file(ctx.label.name + "/" + stem + _EXTENSIONS[ctx.attr.emit])

def _pipeline_file(ctx):
    """The passes go in a file, since a word cannot hold the line break that ends a comment."""
    if ctx.file.pipeline_file:
        return ctx.file.pipeline_file
    file = ctx.actions.declare_file(ctx.label.name + ".mlird-pipeline")
    ctx.actions.write(file, ctx.expand_location(ctx.attr.pipeline, ctx.attr.data))
    return file

def _options(ctx, pipeline):
    """The words that every source's command has. They go in a file, one a line."""
    for flag in ctx.attr.flags:
        if "\n" in flag:
            fail("flags holds a line break, in %r; give each flag as a string of its own" % flag)
    options = [
        "--pipeline=@" + pipeline.path,
        "--emit=" + ctx.attr.emit,
        "-O%d" % ctx.attr.optimize,
    ]
    if ctx.attr.triple:
        options.append("--target=" + ctx.attr.triple)
    if ctx.attr.cpu:
        options.append("--cpu=" + ctx.attr.cpu)
    options += ["--features=" + feature for feature in ctx.attr.cpu_features]
    options += ["--send=" + file.path for file in ctx.files.data]
    return options + [ctx.expand_location(flag, ctx.attr.data) for flag in ctx.attr.flags]

def _mlird_compile(ctx):
    if bool(ctx.attr.pipeline) == bool(ctx.file.pipeline_file):
        fail("give either pipeline or pipeline_file")
    if ctx.outputs.out and len(ctx.files.srcs) != 1:
        fail("out is for one source, and srcs has %d" % len(ctx.files.srcs))

    pipeline = _pipeline_file(ctx)
    options = _options(ctx, pipeline)
    outputs = []
    for src in ctx.files.srcs:
        output = ctx.outputs.out or _declare_output(ctx, src)
        outputs.append(output)
        arguments = ctx.actions.args()
        arguments.use_param_file("@%s", use_always = True)
        arguments.set_param_file_format("multiline")
        arguments.add_all(["compile", src, "-o", output] + options)
        ctx.actions.run(
            executable = ctx.executable._mlird,
            arguments = [arguments],
            inputs = [src, pipeline] + ctx.files.data,
            tools = ctx.files._compiler,
            outputs = [output],
            mnemonic = "MlirdCompile",
            progress_message = "Compiling MLIR %{input}",
            execution_requirements = _WORKER,
            # So that --action_env=MLIRD_SERVER reaches the worker.
            use_default_shell_env = True,
        )
    return [DefaultInfo(files = depset(outputs))]

mlird_compile = rule(
    implementation = _mlird_compile,
    doc = "Runs a pass pipeline on each source.",
    attrs = {
        "srcs": attr.label_list(allow_files = True, mandatory = True, doc = "MLIR text or bytecode."),
        "pipeline": attr.string(doc = "The passes. $(location) gives the path of a file in data."),
        "pipeline_file": attr.label(allow_single_file = True, doc = "A file that holds the passes."),
        "out": attr.output(doc = "For one source: the result. Default: NAME/SOURCE.EXTENSION."),
        "emit": attr.string(default = "mlir", values = _EXTENSIONS.keys(), doc = "The result's form."),
        "triple": attr.string(doc = "The LLVM target. Default: the server's."),
        "cpu": attr.string(doc = "The CPU to make code for. Default: the target's baseline."),
        "cpu_features": attr.string_list(doc = "Features to turn on or off, such as +avx2."),
        "optimize": attr.int(values = [0, 1, 2, 3], doc = "LLVM's optimization level."),
        "flags": attr.string_list(doc = "More flags for `mlird compile`, with $(location)."),
        "data": attr.label_list(allow_files = True, doc = "Files that the passes read."),
        "_mlird": attr.label(
            default = "@mlird_programs//:mlird",
            allow_single_file = True,
            executable = True,
            cfg = "exec",
        ),
        "_compiler": attr.label(default = "@mlird_programs//:compiler", cfg = "exec"),
    },
)
