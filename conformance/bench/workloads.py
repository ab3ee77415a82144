"""The kinds of traffic under which CPU a request is compared. Each is a benchmark of that name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

MIB = 1 << 20
STREAMS = 16  # On each HTTP/2 connection.


def grpc_message(size: int) -> str:
    """With its prefix. It has at most 132 bytes, so that all of them are ASCII."""
    return "\0\0\0\0" + chr(size - 5) + "x" * (size - 5)


@dataclass(frozen=True)
class Workload:
    summary: str
    connections: int = 64
    body_bytes: int = 128
    upload: str = ""  # The body of a POST.
    headers: Sequence[str] = ()  # Beside Host.
    targets: Sequence[tuple[str, str]] = ()  # Hosts and paths to ask for in turn.
    path: str = "/body"
    http2: bool = False
    tls: bool = False
    tunnel: bool = False  # The proxy passes the bytes on unread.
    reconnects: bool = False  # For each request.
    grpc: bool = False  # The origin speaks HTTP/2, and ends each response with trailers.
    sparse: bool = False  # The origin speaks TLS, and closes its connection after each response.
    cpus: int = 1  # For the proxy.

    @property
    def at_once(self) -> int:
        return self.connections * (STREAMS if self.http2 else 1)

    @property
    def large(self) -> bool:
        return self.body_bytes > 4096

    @property
    def large_upload(self) -> bool:
        return len(self.upload) > 4096

    @property
    def body(self) -> str:
        return grpc_message(self.body_bytes) if self.grpc else "x" * self.body_bytes


COOKIES = "; ".join(f"cookie{n:02}={'0123456789abcdef' * 4}" for n in range(14))[:1024]
BROWSER_HEADERS = (
    "Connection: keep-alive",
    'Sec-CH-UA: "Chromium";v="130", "Not?A_Brand";v="99"',
    "Sec-CH-UA-Mobile: ?0",
    'Sec-CH-UA-Platform: "Linux"',
    "Upgrade-Insecure-Requests: 1",
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/130.0.0.0 Safari/537.36",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
    "Sec-Fetch-Site: same-origin",
    "Sec-Fetch-Mode: navigate",
    "Sec-Fetch-User: ?1",
    "Sec-Fetch-Dest: document",
    "Referer: https://app.bench.test/projects/overview?tab=recent",
    "Accept-Encoding: gzip, deflate, br, zstd",
    "Accept-Language: en-GB,en;q=0.9",
    f"Cookie: {COOKIES}",
)

H1 = Workload("HTTP/1.1, 128 bytes, 64 connections")
H2 = Workload("HTTP/2, 128 bytes, 8 connections of 16 streams", connections=8, http2=True)
BIG = Workload("1 MiB responses, 8 connections", connections=8, body_bytes=MIB)

WORKLOADS = {
    "h1": H1,
    "h2": H2,
    "tls": Workload("h1 over TLS 1.3", tls=True),
    "h2tls": replace(H2, summary="h2 over TLS 1.3", tls=True),
    "post": Workload("h1 with a POST of 256 bytes", upload="x" * 256),
    "grpc": replace(
        H2,
        summary="unary gRPC as in h2, 128 bytes each way",
        upload=grpc_message(128),
        headers=["content-type: application/grpc", "te: trailers"],
        path="/bench.Echo/Call",
        grpc=True,
    ),
    "big": BIG,
    "upload": Workload("1 MiB uploads, 8 connections", connections=8, upload="x" * MIB),
    "tunnel": Workload("h1 through TCP tunnels", tunnel=True),
    "bigtunnel": replace(BIG, summary="big through TCP tunnels", tunnel=True),
    "connect": Workload("a new connection for each request", reconnects=True),
    "handshake": Workload(
        "a full TLS handshake for each request", connections=16, tls=True, reconnects=True
    ),
    "sparse": Workload(
        "a new TLS connection to the backend for each request", connections=1, sparse=True
    ),
    "browser": Workload("h1 with 15 headers and 1 KiB of cookies", headers=BROWSER_HEADERS),
}
