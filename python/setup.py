"""Generates mlird/v1 from ../proto. A source package has that code, and needs no protoc."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
PROTO = HERE.parent / "proto"
IS_SOURCE_PACKAGE = (HERE / "PKG-INFO").exists()
PROTOC = shutil.which("protoc")

# A recent protoc makes its code refuse an older protobuf. For plain proto3, the code is otherwise
# what protoc 3.21 writes, so without the check one wheel serves every version.
VERSION_CHECK = re.compile(
    r"^from google.protobuf import runtime_version .*\n|^_runtime_version\.\w+\([^)]*\)\n", re.M
)


def generate(folder: Path) -> None:
    out = folder / "mlird/v1"
    shutil.rmtree(out, ignore_errors=True)
    if IS_SOURCE_PACKAGE:
        shutil.copytree(HERE / "mlird/v1", out)
        return
    protoc = [PROTOC] if PROTOC else [sys.executable, "-m", "grpc_tools.protoc"]
    flags = [f"-I{PROTO}", f"--python_out={folder}", f"--pyi_out={folder}"]
    subprocess.run([*protoc, *flags, *map(str, PROTO.glob("mlird/v1/*.proto"))], check=True)
    for file in out.glob("*.py"):
        file.write_text(VERSION_CHECK.sub("", file.read_text()))


class Build(build_py):
    def run(self) -> None:
        super().run()
        if not getattr(self, "editable_mode"):
            generate(Path(self.build_lib))
        elif not IS_SOURCE_PACKAGE:
            generate(HERE)


class SourcePackage(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        generate(Path(base_dir))


setup(
    cmdclass={"build_py": Build, "sdist": SourcePackage},
    setup_requires=[] if PROTOC or IS_SOURCE_PACKAGE else ["grpcio-tools"],
)
