"""Files that are too large for a message. proto/mlird/v1/blob_service.proto has the protocol."""

from __future__ import annotations

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING

import grpc

from . import _program
from ._errors import ServiceError
from .v1 import blob_service_pb2 as service
from .v1.assist_pb2 import AssistRequest
from .v1.job_pb2 import Blob, Chunk, Job

if TYPE_CHECKING:
    from ._client import Attempt

LARGE_BYTES = 16 << 20
_CHUNK_BYTES = 2 << 20


class TemporaryFile:
    """A file that lasts as long as this object."""

    def __init__(self, contents: bytes | bytearray | memoryview = b"") -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="mlird-")
        weakref.finalize(self, _remove, self.path, os.getpid())
        with open(descriptor, "wb") as file:
            file.write(contents)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner and os.path.exists(path):
        os.unlink(path)


def blob_at(path: str | os.PathLike[str]) -> Blob:
    status = os.stat(path)
    return Blob(size=status.st_size, path=os.fsencode(os.path.realpath(path)), inode=status.st_ino)


def send(attempt: Attempt, job: Job, variables: Mapping[str, str]) -> None:
    """Sees to it that the server can read the job's blobs, which get chunks if they need them."""
    for blob in (job.input_blob, *(file.blob for file in job.files)):
        if blob.size:
            _send(attempt, blob, variables)


def _cut(blob: Blob, variables: Mapping[str, str]) -> Iterator[Chunk]:
    """Any cut will do, but most of the program's chunks outlast an edit of the file."""
    if _program.find():
        request = AssistRequest(cut=Job(input_blob=blob))
        yield from _program.assist(request, "to cut a file", variables).job.input_blob.chunks
        return
    with open(blob.path, "rb") as file:
        while piece := file.read(_CHUNK_BYTES):
            yield Chunk(sha256=hashlib.sha256(piece).digest(), size=len(piece))


def _send(attempt: Attempt, blob: Blob, variables: Mapping[str, str]) -> None:
    def offer() -> service.OfferBlobResponse:
        request = service.OfferBlobRequest(blob=blob)
        return attempt.call("BlobService/OfferBlob", [request], service.OfferBlobResponse)

    if not blob.chunks:
        try:
            offer()
            return
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNIMPLEMENTED:
                raise ServiceError(
                    "the server is too old for a file of 16 MiB or more", "UNIMPLEMENTED"
                ) from None
            if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
                raise
        blob.chunks.extend(_cut(blob, variables))
    missing = offer().missing_chunks
    starts = [0, *accumulate(chunk.size for chunk in blob.chunks)]
    with open(blob.path, "rb") as file:
        pieces = (os.pread(file.fileno(), blob.chunks[i].size, starts[i]) for i in missing)
        requests = (service.PutChunksRequest(contents=piece) for piece in pieces)
        if missing:
            attempt.call("BlobService/PutChunks", requests, service.PutChunksResponse)


def fetch(attempt: Attempt, blob: Blob, path: str) -> None:
    with open(path, "wb") as file:
        attempt.call(
            "BlobService/GetBlob", [service.GetBlobRequest(blob=blob)], service.GetBlobResponse,
            lambda piece: file.write(piece.contents),
        )
        if file.tell() != blob.size:
            raise ServiceError(f"the server sent {file.tell()} bytes of {blob.size}", "DATA_LOSS")
