"""Compiles one file on an mlird server: client.py ADDRESS FILE PIPELINE

The Python package does this and much more; see docs/python.md. This file shows the bare protocol.
It needs the code that protoc generates from proto/; docs/protocol.md has the command. It takes
MLIRD_TLS_CA and MLIRD_TOKEN from the environment, as mlird does.
"""

import os
import sys
from pathlib import Path

import grpc
from mlird.v1 import compile_service_pb2, job_pb2, result_pb2
from mlird.v1.compile_service_pb2_grpc import CompileServiceStub


def connect(address: str) -> grpc.Channel:
    options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
    if authority := os.environ.get("MLIRD_TLS_CA"):
        credentials = grpc.ssl_channel_credentials(Path(authority).read_bytes())
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)


def main(address: str, file: str, pipeline: str) -> int:
    job = job_pb2.Job(input=Path(file).read_bytes(), input_name=file, pipeline=pipeline)
    token = os.environ.get("MLIRD_TOKEN")
    with connect(address) as channel:
        response = CompileServiceStub(channel).Compile(
            compile_service_pb2.CompileRequest(job=job),
            metadata=[("authorization", f"Bearer {token}")] if token else [],
        )

    result: result_pb2.JobResult = response.result
    for diagnostic in result.diagnostics:
        place = diagnostic.location
        print(f"{place.file}:{place.line}:{place.column}: {diagnostic.message}", file=sys.stderr)
    if result.HasField("crash"):
        print(result.crash.message, file=sys.stderr)
    sys.stdout.buffer.write(result.output)
    return 0 if result.outcome == result_pb2.OUTCOME_OK else 1


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
