"""Running nginx, which is both a peer and the origin behind every proxy."""

import re
from pathlib import Path

from .client import get
from .cpus import on_load_cpu
from .setting import ROOT
from .workloads import Workload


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
    (folder / "body").write_text(work.body)
    answer = f"root {folder};" if work.large else f"return 200 {work.body};"
    if work.upload:
        # `return` would answer before the upload has come. A mirror waits for all of it, and the
        # file's refusal of a POST then becomes the answer.
        answer = f"root {folder}; mirror /nowhere; error_page 405 = @answer;"
        locations += f"""
            client_body_buffer_size {2 * len(work.upload)};
            location = /nowhere {{ return 204; }}
            location @answer {{ return 200 {work.body}; }}
        """
    server = f"""
        sendfile on;
        client_header_buffer_size 4k;
        server {{
            listen 127.0.0.1:{port} backlog=16384;
            location / {{ {answer} }}
            location = /count {{ stub_status; }}
            {locations}
        }}
    """
    stem = folder / "origin"
    return [*on_load_cpu(), *nginx_command(stem, http_section(stem, server))]


def requests_served(origin: int) -> int:
    return int(re.findall(rb"requests\s+\d+ \d+ (\d+)", get(origin, "/count"))[0])
