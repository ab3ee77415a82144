"""How each proxy is run: one thread, no access log, forwarding headers on, kept-alive backend
connections, and the tuning that measured fastest for the workload."""

import json
import os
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

    @property
    def url(self) -> str:
        return f"{'https' if self.work.tls else 'http'}://127.0.0.1:{self.port}/body"

    @property
    def identity(self) -> str:
        """A file with a certificate and its key."""
        return str(self.setting.folder / "identity.pem")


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
            listen 127.0.0.1:{hop.port} {"ssl" * hop.work.tls} {"http2" * hop.work.http2};
            ssl_protocols TLSv1.3;
            ssl_certificate {hop.identity};
            ssl_certificate_key {hop.identity};
            location / {{
                proxy_pass http://origin;
                proxy_http_version 1.1;
                proxy_buffering {"on" if hop.work.http2 else "off"};
                {buffers}
                proxy_set_header Connection "";
                proxy_set_header X-Forwarded-For $remote_addr;
                proxy_set_header X-Forwarded-Proto $scheme;
            }}
        }}
    """
    return nginx_command(hop.setting.folder / "nginx", http)


def haproxy(hop: Hop) -> list[str]:
    plain = "proto h2" if hop.work.http2 else ""
    speaks = f"ssl crt {hop.identity} alpn h2,http/1.1" if hop.work.tls else plain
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
            bind 127.0.0.1:{hop.port} {speaks}
            http-request set-header X-Forwarded-Proto http
            server origin 127.0.0.1:{hop.origin}\n""")
    return ["haproxy", "-db", "-f", str(file)]


def nghttpx(hop: Hop) -> list[str]:
    return [
        *("nghttpx", "--conf=/dev/null", "--single-process", "--single-thread", "--no-ocsp"),
        *("--add-x-forwarded-for", "--backend-connections-per-host=1000"),
        f"--frontend=127.0.0.1,{hop.port}{'' if hop.work.tls else ';no-tls'}",
        f"--backend=127.0.0.1,{hop.origin}",
        *([hop.identity, hop.identity] if hop.work.tls else []),
    ]


def h2o(hop: Hop) -> list[str]:
    listener: dict[str, object] = {"host": "127.0.0.1", "port": hop.port}
    if hop.work.tls:
        files = {"certificate-file": hop.identity, "key-file": hop.identity}
        listener["ssl"] = files | {"ocsp-update-interval": "0", "neverbleed": "OFF"}
    forward = {
        "proxy.reverse.url": f"http://127.0.0.1:{hop.origin}/",
        "proxy.timeout.keepalive": 60000,
    }
    settings = {
        "num-threads": 1,
        "max-connections": 10000,
        "crash-handler": "true",
        "listen": listener,
        "hosts": {"default": {"paths": {"/": forward}}},
    }
    file = hop.setting.folder / "h2o.json"
    file.write_text(json.dumps(settings | ({"user": "root"} if os.geteuid() == 0 else {})))
    return ["h2o", "-c", str(file)]


def rouse(hop: Hop) -> list[str]:
    listener: dict[str, object] = {"address": f"127.0.0.1:{hop.port}"}
    if hop.work.tls:
        listener["tls"] = {"certificates": [{"cert": hop.identity, "key": hop.identity}]}
    services = {"origin": {"static": {"endpoints": [f"127.0.0.1:{hop.origin}"]}}}
    return rouse_command(hop.setting, workers=1, listeners=[listener], services=services)


PROXIES: dict[str, Callable[[Hop], list[str]]] = {
    "rouse": rouse,
    "nginx": nginx,
    "haproxy": haproxy,
    "nghttpx": nghttpx,
    "h2o": h2o,
}
# As ./dev names what it must provide.
PEER_PACKAGES = ("nginx", "haproxy", "nghttp2-proxy:nghttpx", "h2o")
