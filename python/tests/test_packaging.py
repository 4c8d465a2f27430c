"""Each way to install the package, into a fresh environment outside the checkout."""

import os
import re
import site
import sys
from pathlib import Path

import pytest
from support import PIP_INSTALL, ROOT, SUM, copy_sources, output_of, stock


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    copy_sources(folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add the sources"]):
        output_of(*git, *words)
    output_of(sys.executable, "-m", "build", "--no-isolation", folder / "python")
    return folder


@pytest.mark.parametrize("kind", ["wheel", "source", "git"])
def test_it_installs_and_compiles_a_model(kind, sources, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    # It borrows this Python's pip, grpcio and protobuf, so that no registry is needed.
    output_of(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    own_site = next(Path("env/lib").glob("*/site-packages"))
    (own_site / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    if kind == "git":
        output_of(python, *PIP_INSTALL, f"git+file://{sources}#subdirectory=python")
    else:
        file = next(sources.glob("python/dist/" + ("*.whl" if kind == "wheel" else "*.tar.gz")))
        output_of(python, *PIP_INSTALL, file, env={**os.environ, "PATH": ""})  # So, no protoc.

    script = f"import mlird; print(mlird.__file__); print(mlird.compile({str(SUM)!r}, 'cse'))"
    place, _, text = output_of(python, "-c", script).partition("\n")
    assert Path(place).parent == tmp_path / own_site / "mlird"
    assert text == stock(SUM, "--cse") + "\n"
    assert all((own_site / "mlird" / name).exists() for name in ("py.typed", "v1/job_pb2.pyi"))
    assert "runtime_version" not in (own_site / "mlird/v1/job_pb2.py").read_text()
    assert "FOLDER" in output_of("env/bin/mlird-mcp", "--help")


def test_its_version_is_the_projects():
    version = re.search(r"project\(mlird VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert f'\nversion = "{version}"\n' in (ROOT / "python/pyproject.toml").read_text()
