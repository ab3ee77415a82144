"""How each proxy is run: one thread, no access log, forwarding headers on, kept-alive backend
connections, and the tuning that measured fastest for the workload."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .rouse import rouse_command
from .setting import Setting
from .workloads import Workload


@dataclass(frozen=True)
class Hop:
    setting: Setting
    work: Workload
    port: int
    origin: int


def nginx_command(stem: Path, http: str) -> list[str]:
    """One nginx process, which keeps its files beside `stem`, with `http` as that section."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    file = stem.with_suffix(".conf")
    file.write_text(f"""
        daemon off;
        master_process off;
        pid {stem}.pid;
        events {{ worker_connections 8192; }}
        http {{
            access_log off;
            keepalive_requests 1000000000;
            {" ".join(f"{kind}_temp_path {stem}.temp;" for kind in kinds)}
            {http}
        }}
    """)
    return ["nginx", "-e", "stderr", "-c", str(file)]


def nginx(hop: Hop) -> list[str]:
    buffers = "proxy_buffer_size 256k; proxy_buffers 4 256k;" if hop.work.large else ""
    http = f"""
        upstream origin {{
            server 127.0.0.1:{hop.origin};
            keepalive 256;
            keepalive_requests 1000000000;
        }}
        server {{
            listen 127.0.0.1:{hop.port};
            location / {{
                proxy_pass http://origin;
                proxy_http_version 1.1;
                proxy_buffering off;
                {buffers}
                proxy_set_header Connection "";
                proxy_set_header X-Forwarded-For $remote_addr;
                proxy_set_header X-Forwarded-Proto $scheme;
            }}
        }}
    """
    return nginx_command(hop.setting.folder / "nginx", http)


def haproxy(hop: Hop) -> list[str]:
    file = hop.setting.folder / "haproxy.cfg"
    file.write_text(f"""
        global
            nbthread 1
            maxconn 256
            maxpipes 64
            tune.pipesize 1048576
        defaults
            mode http
            option forwardfor
            option splice-response
            http-reuse always
            timeout client 60s
            timeout server 60s
            timeout connect 5s
        listen proxy
            bind 127.0.0.1:{hop.port}
            http-request set-header X-Forwarded-Proto http
            server origin 127.0.0.1:{hop.origin}\n""")
    return ["haproxy", "-db", "-f", str(file)]


def rouse(hop: Hop) -> list[str]:
    services = {"origin": {"static": {"endpoints": [f"127.0.0.1:{hop.origin}"]}}}
    return rouse_command(hop.setting, hop.port, workers=1, services=services)


# A peer's name is that of its program and of its Debian package.
PROXIES: dict[str, Callable[[Hop], list[str]]] = {
    "rouse": rouse,
    "nginx": nginx,
    "haproxy": haproxy,
}
