"""Many connections to loopback, each with at most one request under way."""

import contextlib
import resource
import socket
import struct
from collections.abc import Iterator

from .report import BenchError, SkipError
from .workloads import H1

GET = b"GET /body HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST_BYTES = 256
POST = b"POST /body HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
    POST_BYTES,
    b"x" * POST_BYTES,
)
BODY = H1.body.encode()
TIMEOUT_S = 30
SPARE_DESCRIPTORS = 200


def allow_descriptors(count: int) -> None:
    """For this program, and for those that it starts later."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < count + SPARE_DESCRIPTORS:
        raise SkipError(f"it needs a hard limit of {count + SPARE_DESCRIPTORS} open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@contextlib.contextmanager
def connections_to(port: int, count: int) -> Iterator[list[socket.socket]]:
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(socket.socket()) for _ in range(count)]
        for connection in connections:
            # The kernel's timeout, since Python's costs a system call more for each read.
            timeout = struct.pack("ll", TIMEOUT_S, 0)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeout)
            # A reset at the end leaves no port in TIME_WAIT to slow the next round down.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.connect(("127.0.0.1", port))
        yield connections


def read_more(connection: socket.socket, answer: bytes) -> bytes:
    """Adds to a partial answer. It is whole once it ends with BODY."""
    try:
        more = connection.recv(4096)
    except BlockingIOError as error:
        raise BenchError(f"a request had no answer in {TIMEOUT_S} s") from error
    answer += more
    if not more or not answer.startswith(b"HTTP/1.1 200"):
        raise BenchError(f"a request got {answer[:300]!r}")
    return answer


def read_answer(connection: socket.socket) -> None:
    answer = b""
    while not answer.endswith(BODY):
        answer = read_more(connection, answer)
