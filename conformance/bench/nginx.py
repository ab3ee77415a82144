"""Running nginx, which is both a peer and the origin behind every proxy."""

import re
from pathlib import Path

from . import tls
from .client import get
from .cpus import on_load_cpu
from .setting import ROOT
from .workloads import Workload

STATUS_ADDRESS = "127.0.0.2"  # It speaks plain HTTP/1.1, whatever the origin does.


def stream_module() -> Path:
    """The system's, or else where ./dev unpacks it."""
    module = "usr/lib/nginx/modules/ngx_stream_module.so"
    return Path("/", module) if Path("/", module).exists() else ROOT / "build/deps" / module


def nginx_command(stem: Path, section: str, module: Path | None = None) -> list[str]:
    """One nginx process, which keeps its files beside `stem`."""
    file = stem.with_suffix(".conf")
    file.write_text(f"""
        {f'load_module "{module}";' if module else ""}
        daemon off;
        master_process off;
        pid {stem}.pid;
        events {{ worker_connections 16384; }}
        {section}
    """)
    return ["nginx", "-e", "stderr", "-c", str(file)]


def http_section(stem: Path, servers: str) -> str:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    return f"""
        http {{
            access_log off;
            keepalive_requests 1000000000;
            client_max_body_size 0;
            {" ".join(f"{kind}_temp_path {stem}.temp;" for kind in kinds)}
            {servers}
        }}
    """


def origin_command(folder: Path, work: Workload, port: int, locations: str = "") -> list[str]:
    file = folder / work.path.lstrip("/")
    file.parent.mkdir(exist_ok=True)
    file.write_text(work.body)
    small = f'return 200 "{work.body}";'
    answer = f"root {folder};" if work.large else small
    if work.upload:
        # `return` would answer before the upload has come. A mirror waits for all of it, and the
        # file's refusal of a POST then becomes the answer.
        answer = f"root {folder}; mirror /nowhere; error_page 405 = @answer;"
        locations += f"""
            client_body_buffer_size {2 * len(work.upload)};
            location = /nowhere {{ return 204; }}
            location @answer {{ {small} }}
        """
    if work.grpc:
        # The filter for includes finds none, but drops Content-Length, which gRPC does not send.
        locations += """
            ssi on;
            ssi_types *;
            http2_max_concurrent_streams 256;
            default_type application/grpc;
            add_trailer grpc-status 0;
        """
    if work.sparse:
        locations += f"""
            keepalive_timeout 0;
            ssl_protocols TLSv1.3;
            ssl_certificate {tls.identity(folder)};
            ssl_certificate_key {tls.identity(folder)};
        """
    server = f"""
        sendfile on;
        client_header_buffer_size 4k;
        server {{
            listen {STATUS_ADDRESS}:{port};
            location / {{ stub_status; }}
        }}
        server {{
            listen 127.0.0.1:{port} backlog=16384 {"http2" * work.grpc} {"ssl" * work.sparse};
            location / {{ {answer} }}
            {locations}
        }}
    """
    stem = folder / "origin"
    return [*on_load_cpu(), *tls.wrapper(folder), *nginx_command(stem, http_section(stem, server))]


def requests_served(origin: int) -> int:
    status = get(origin, address=STATUS_ADDRESS)
    return int(re.findall(rb"requests\s+\d+ \d+ (\d+)", status)[0])
