"""Modules that are too large for one message."""

import gc
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mlird
import pytest
from support import BUILD, ROOT, SUM, eventually, stock, with_weights

MIB = 1 << 20


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.mlir"
    path.write_text(with_weights(20 * MIB))
    return path, stock(path, "--cse")


@pytest.fixture(params=["own", "remote"])
def client(request, start_server):
    # No message can hold the model.
    server = start_server("--listen", "127.0.0.1:0", "--max-request", "8M", "--max-files", "1G")
    with mlird.Client(server.address if request.param == "own" else server.tcp_address) as client:
        yield client


def test_a_large_module_goes_through_and_is_sent_once(model, client):
    path, expected = model
    assert mlird.compile(path, "cse", client=client).text == expected
    sent = mlird.status(client=client).cache.received_blob_bytes
    assert sent == (0 if client.server.startswith("unix:") else path.stat().st_size)
    result = mlird.compile(path.read_text(), "symbol-dce", client=client)
    assert len(mlird.trace(path, "cse", ir=False, client=client).steps) == 2
    assert mlird.status(client=client).cache.received_blob_bytes == sent
    result.save("out.mlir")
    assert Path("out.mlir").read_text() == pickle.loads(pickle.dumps(result)).text == expected


def test_a_large_module_is_stepped_and_leaves_no_file(model, client, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    step = mlird.step(model[0], client=client).apply("cse")
    assert step.text == model[1]
    del step
    gc.collect()
    assert not list(tmp_path.glob("mlird-*"))


def test_an_edit_sends_little_and_no_program_is_needed(model, start_server, monkeypatch):
    client = mlird.Client(start_server("--listen", "127.0.0.1:0").tcp_address)
    mlird.compile(model[0], client=client)
    sent = mlird.status(client=client).cache.received_blob_bytes
    assert mlird.compile(b"// Moved.\n" + model[0].read_bytes(), client=client).text == model[1]
    assert mlird.status(client=client).cache.received_blob_bytes - sent < 5 * MIB
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    assert mlird.compile(model[0], "cse", client=client).text == model[1]


@pytest.mark.skipif(
    not all(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
            for name in ("haproxy", "redis-server")),
    reason="a farm needs haproxy and redis-server",
)
def test_on_a_farm_a_job_follows_its_chunks(model, tmp_path):
    words = [ROOT / "scripts/farm", "--port=0", "--bin", BUILD / "bin", "--folder", tmp_path]
    with open("log", "w") as log, subprocess.Popen([*words, "--servers=3"], stderr=log) as farm:
        try:
            eventually(lambda: "is ready" in Path("log").read_text())
            address = Path("env").read_text().split("=")[1].split()[0]
            with mlird.Client(address, token=Path("token").read_text().strip()) as client:
                assert len(mlird.farm(client=client)) == 3
                for pipeline in ("cse", "cse,cse", "symbol-dce"):
                    assert mlird.compile(model[0], pipeline, client=client).text == model[1]
        finally:
            farm.terminate()


def test_a_message_may_be_larger_than_grpcs_own_limit():
    module = with_weights(5 * MIB)
    assert mlird.compile(module).text == stock(input=module)


def test_a_module_past_the_servers_limit_is_refused_clearly(model, start_server):
    with mlird.Client(start_server("--max-request", "1M").address) as client:
        for module in (model[0], SUM.read_text() + " " * 9 * MIB):
            with pytest.raises(mlird.ServiceError, match="server's limit") as caught:
                mlird.compile(module, client=client)
            assert caught.value.code == "OUT_OF_RANGE" and "--" not in str(caught.value)
