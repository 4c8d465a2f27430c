"""Finding a server, sharing a connection to it, and giving up on a job."""

import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mlird
import pytest
from support import CRASH, HANG, MANY_FUNCTIONS, SUM, eventually, output_of, stock


def running():
    return [job for job in mlird.jobs() if job.running]


def numbered(count):
    return [f"module @m{number} {{}}" for number in range(count)]


@pytest.mark.parametrize("home", ["é #%41?", "long" * 30])
def test_the_local_server_is_started_and_started_again(home, monkeypatch):
    monkeypatch.delenv("MLIRD_SERVER")
    monkeypatch.setenv("MLIRD_HOME", home)
    try:
        assert mlird.jobs() == []
        assert mlird.compile(SUM, "cse").text == stock(SUM, "--cse")
        first = mlird.status().pid
        assert f"pid {first}," in output_of("mlird", "status")
        assert output_of("mlird", "stop") == "Stopped the server.\n"
        assert mlird.compile(SUM).text == stock(SUM)
        assert mlird.status().pid != first
    finally:
        mlird.stop()


def test_a_named_server_needs_no_program_for_plain_jobs(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    assert mlird.run(SUM, "canonicalize{top-down=false}", inputs=[10]).array == 285
    with pytest.raises(mlird.CrashError, match="fault"):
        mlird.compile(MANY_FUNCTIONS, CRASH)
    with pytest.raises(mlird.ServiceError, match="'mlird' is not on the PATH"):
        mlird.trace(SUM, "cse")
    monkeypatch.delenv("MLIRD_SERVER")
    with pytest.raises(mlird.ServiceError, match="or set MLIRD_SERVER"):
        mlird.compile(SUM)


@pytest.mark.parametrize("name, value", [
    ("MLIRD_SERVER", "nowhere"), ("MLIRD_RETRY_TIME", "soon"), ("MLIRD_FALLBACK", "maybe"),
    ("MLIRD_TOKEN_FILE", "missing"),
])
def test_a_senseless_variable_is_an_error(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(mlird.UsageError, match=value):
        mlird.status()


def test_an_absent_server_is_an_error_unless_there_is_a_fallback(monkeypatch, tmp_path):
    monkeypatch.setenv("MLIRD_SERVER", f"unix:{tmp_path}/absent")
    monkeypatch.setenv("MLIRD_RETRY_TIME", "50ms")
    with pytest.raises(mlird.ServiceError, match="absent is unavailable") as caught:
        mlird.compile(SUM)
    assert caught.value.code == "UNAVAILABLE"
    monkeypatch.setenv("MLIRD_FALLBACK", "local")
    try:
        assert mlird.compile(SUM).text == stock(SUM)
    finally:
        mlird.stop(client=mlird.Client(""))


def test_tls_and_a_token_come_from_the_variables_or_the_client(start_server, monkeypatch):
    output_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
              "-nodes", "-subj", "/CN=server", "-addext", "subjectAltName=IP:127.0.0.1",
              "-out", "server.pem", "-keyout", "server.key")
    token = "a" * 32
    Path("tokens").write_text(f"alice {token}\n")
    Path("token").write_text(f"\ufeff{token}\r\n")
    server = start_server("--listen", "127.0.0.1:0", "--tls-cert", "server.pem",
                          "--tls-key", "server.key", "--tokens", "tokens")
    with mlird.Client(server.tcp_address, token=token, tls_ca=Path("server.pem")) as client:
        assert mlird.compile(SUM.read_text() + " " * 2000, client=client).text == stock(SUM)
        assert len(mlird.trace(SUM, "cse", client=client).steps) == 2
    monkeypatch.setenv("MLIRD_SERVER", server.tcp_address)
    monkeypatch.setenv("MLIRD_TLS_CA", "server.pem")
    with pytest.raises(mlird.ServiceError) as caught:
        mlird.status()
    assert caught.value.code == "UNAUTHENTICATED"
    monkeypatch.setenv("MLIRD_TOKEN_FILE", "token")
    assert mlird.status().caller == "token:alice"


def test_threads_and_coroutines_run_at_once_over_one_connection(start_server, monkeypatch):
    server = start_server("--jobs", 4)
    monkeypatch.setenv("MLIRD_SERVER", server.address)

    def connections():
        sockets = Path("/proc/net/unix").read_text().splitlines()
        return sum(line.endswith(server.address[5:]) for line in sockets) - 1

    async def main():
        hung = [asyncio.create_task(mlird.aio.compile(m, HANG)) for m in numbered(3)]
        await asyncio.to_thread(eventually, lambda: mlird.status().running_jobs == 3)
        results = await asyncio.gather(*(mlird.aio.compile(m, "cse") for m in numbered(300)))
        with ThreadPoolExecutor(16) as pool:
            results += pool.map(mlird.compile, numbered(300))
        assert [result.text.split()[1] for result in results] == [f"@m{n}" for n in range(300)] * 2
        assert connections() == 1
        for task in hung:
            task.cancel()

    asyncio.run(main())
    eventually(lambda: mlird.status().finished_jobs["cancelled"] == 3)


def test_a_full_queue_is_tried_again(start_server):
    server = start_server("--jobs", 1, "--max-queue", 1)
    with mlird.Client(server.address, retry_time=120) as client:
        results = mlird.batch(numbered(40), "cse", client=client)
        assert all(isinstance(result, mlird.Result) for result in results)
        assert mlird.status(client=client).finished_jobs["refused"] > 0


def test_a_batch_gives_each_modules_result_or_error():
    results = mlird.batch([SUM, "module { wrong }", MANY_FUNCTIONS], CRASH)
    assert list(map(type, results)) == [mlird.Result, mlird.CompileError, mlird.CrashError]


@pytest.mark.parametrize("call", [
    "mlird.compile(module, hang)", "mlird.trace(module, hang)", "mlird.reduce(module, hang)",
    "mlird.batch([module] * 50, hang, cache=False)",
    "asyncio.run(mlird.aio.compile(module, hang))", "asyncio.run(mlird.aio.trace(module, hang))",
    "asyncio.run(mlird.aio.batch([module] * 50, hang, cache=False))",
])
def test_ctrl_c_ends_the_job_and_the_session_goes_on(call):
    script = f"""
import asyncio, mlird, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
module, hang = "module {{}}", {HANG!r}
try:
    {call}
except KeyboardInterrupt:
    print(mlird.compile("module @after {{}}").text.split()[1], flush=True)
    sys.stdin.read()
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as process:
        try:
            eventually(running)
            process.send_signal(signal.SIGINT)
            eventually(lambda: not mlird.jobs())
            assert process.stdout.readline() == b"@after\n"
            process.stdin.close()
            assert process.wait(120) == 0
        finally:
            process.kill()


def test_a_job_can_be_cancelled_by_its_id():
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(mlird.compile, SUM, HANG)
        mlird.cancel(eventually(running)[0].id)
        assert call.exception().code == "CANCELLED"


@pytest.mark.parametrize("function", [mlird.compile, mlird.trace])
def test_closing_a_client_ends_its_calls(function):
    client = mlird.Client()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(function, SUM, HANG, client=client)
        eventually(running)
        client.close()
        assert call.exception().code == "CANCELLED"
    eventually(lambda: not running())


def test_forked_processes_can_call_after_their_parent_has():
    script = """
import mlird, multiprocessing
mlird.batch(["module {}", "module { wrong }"])
mlird.compile("module {}")
with multiprocessing.get_context("fork").Pool(2) as pool:
    results = pool.map(mlird.compile, [f"module @m{n} {{}}" for n in range(4)])
print(*(result.text.split()[1] for result in results + [mlird.compile("module @m4 {}")]))
"""
    assert output_of(sys.executable, "-c", script, timeout=120) == "@m0 @m1 @m2 @m3 @m4\n"


def test_a_process_that_is_forked_during_a_call_says_so(monkeypatch):
    # Or Debian 13's gRPC never returns from the fork, as docs/python.md says.
    monkeypatch.setenv("GRPC_EXPERIMENTS", "-posix_event_engine_enable_polling")
    script = f"""
import mlird, os, threading
threading.Thread(target=mlird.compile, args=("module {{}}", {HANG!r}), daemon=True).start()
while not mlird.status().running_jobs:
    pass
if os.fork():
    os.wait()
else:
    try:
        mlird.status()
    except mlird.UsageError as error:
        print(error, flush=True)
os._exit(0)
"""
    assert "start method 'spawn'" in output_of(sys.executable, "-c", script, timeout=120)
    eventually(lambda: not mlird.jobs())


def test_a_programs_own_stubs_still_import(tmp_path):
    (tmp_path / "mlird/v1").mkdir(parents=True)
    (tmp_path / "mlird/v1/own_pb2_grpc.py").write_text("from mlird.v1 import job_pb2")
    variables = {**os.environ, "PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}
    script = "from mlird.v1.own_pb2_grpc import job_pb2; print(job_pb2.EMIT_OBJ)"
    assert output_of(sys.executable, "-c", script, env=variables) == "6\n"
