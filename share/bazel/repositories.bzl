"""Finds the installed mlird, for the rule in defs.bzl."""

_BUILD = """
exports_files(["mlird"])

# An input of every action, so that a new compiler makes the results stale.
filegroup(
    name = "compiler",
    srcs = glob(["mlird-worker"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _mlird_programs(ctx):
    client = ctx.which("mlird")
    if not client:
        fail("mlird is not on the PATH; install it, or pass --repo_env=PATH=FOLDER")
    ctx.symlink(client, "mlird")
    worker = client.realpath.dirname.get_child("mlird-worker")
    if worker.exists:
        ctx.symlink(worker, "mlird-worker")
    ctx.file("BUILD.bazel", _BUILD)

mlird_programs = repository_rule(
    implementation = _mlird_programs,
    doc = "Links to the mlird on the PATH. Its name has to be mlird_programs.",
    environ = ["PATH"],
    local = True,
)
