"""The tests use the package as pip installs it, and the programs of MLIRD_BUILD."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from support import BUILD, Server, install


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    site = install(Path(folder.name))
    sys.path.insert(0, str(site))
    for name in [name for name in os.environ if name.startswith("MLIRD_")]:
        del os.environ[name]
    os.environ["PYTHONPATH"] = str(site)
    os.environ["PATH"] = f"{BUILD / 'bin'}:{site / 'bin'}:{os.environ['PATH']}"


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"), "--jobs", "4", "--allow-run")
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def surroundings(shared_server, tmp_path, monkeypatch):
    monkeypatch.setenv("MLIRD_SERVER", shared_server.address)
    monkeypatch.setenv("MLIRD_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start_server(tmp_path_factory):
    servers = []

    def start(*flags):
        servers.append(Server(tmp_path_factory.mktemp("server"), *map(str, flags)))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
