"""How each proxy is run: one thread, no access log, forwarding headers on, kept-alive backend
connections, and the best tuning that is known for the workload."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from . import tls
from .nginx import http_section, nginx_command, stream_module
from .rouse import rouse_command
from .setting import ROUSE, Setting
from .workloads import Workload


@dataclass(frozen=True)
class Hop:
    setting: Setting  # With a folder of this proxy's own.
    work: Workload
    port: int
    origin: int

    @property
    def url(self) -> str:
        return f"{'https' if self.work.tls else 'http'}://127.0.0.1:{self.port}{self.work.path}"

    @property
    def identity(self) -> str:
        return str(tls.identity(self.setting.folder))


Command = Callable[[Hop], list[str]]


def nginx_tunnel(hop: Hop) -> list[str]:
    stream = f"""
        stream {{
            server {{
                listen 127.0.0.1:{hop.port};
                proxy_pass 127.0.0.1:{hop.origin};
                proxy_buffer_size {"256k" if hop.work.large else "16k"};
            }}
        }}
    """
    return nginx_command(hop.setting.folder / "nginx", stream, stream_module())


def nginx(hop: Hop) -> list[str]:
    work = hop.work
    if work.tunnel:
        return nginx_tunnel(hop)
    buffers = "proxy_buffer_size 256k; proxy_buffers 4 256k;" if work.large else ""
    if work.upload:
        buffers = "proxy_request_buffering off; client_body_buffer_size 256k;"
    flags = f"{'ssl' * work.tls} {'http2' * work.http2} {'deferred' * work.reconnects}"
    http = f"""
        upstream origin {{
            server 127.0.0.1:{hop.origin};
            keepalive 256;
            keepalive_requests 1000000000;
        }}
        server {{
            listen 127.0.0.1:{hop.port} {flags};
            ssl_protocols TLSv1.3;
            ssl_certificate {hop.identity};
            ssl_certificate_key {hop.identity};
            {"client_header_buffer_size 4k;" if work.headers else ""}
            location / {{
                proxy_pass http://origin;
                proxy_http_version 1.1;
                proxy_buffering {"on" if work.http2 else "off"};
                {buffers}
                proxy_set_header Connection "";
                proxy_set_header X-Forwarded-For $remote_addr;
                proxy_set_header X-Forwarded-Proto $scheme;
            }}
        }}
    """
    stem = hop.setting.folder / "nginx"
    return [*tls.wrapper(hop.setting.folder), *nginx_command(stem, http_section(stem, http))]


def haproxy(hop: Hop) -> list[str]:
    work = hop.work
    plain = "proto h2" if work.http2 else ""
    speaks = f"ssl crt {hop.identity} alpn h2,http/1.1" if work.tls else plain
    http = """
            mode http
            option forwardfor
            http-reuse always
            http-request set-header X-Forwarded-Proto http
    """
    file = hop.setting.folder / "haproxy.cfg"
    file.write_text(f"""
        global
            nbthread 1
            maxconn 256
            maxpipes 64
            tune.pipesize 1048576
        defaults
            timeout client 60s
            timeout server 60s
            timeout connect 5s
        listen proxy
            bind 127.0.0.1:{hop.port} {speaks} {"defer-accept" * work.reconnects}
            {"mode tcp" if work.tunnel else http}
            {"option splice-response" if work.large else ""}
            {"option splice-request" if work.upload else ""}
            server origin 127.0.0.1:{hop.origin}\n""")
    return [*tls.wrapper(hop.setting.folder), "haproxy", "-db", "-f", str(file)]


def nghttpx(hop: Hop) -> list[str]:
    return [
        *tls.wrapper(hop.setting.folder),
        *("nghttpx", "--conf=/dev/null", "--single-process", "--single-thread", "--no-ocsp"),
        *("--add-x-forwarded-for", "--backend-connections-per-host=1000"),
        *(["--backend-request-buffer=256K"] if hop.work.upload else []),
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
    return [*tls.wrapper(hop.setting.folder), "h2o", "-c", str(file)]


def rouse(hop: Hop, service: Mapping[str, object] | None = None, workers: int = 1) -> list[str]:
    listener: dict[str, object] = {"address": f"127.0.0.1:{hop.port}"}
    if hop.work.tls:
        listener["tls"] = {"certificates": [{"cert": hop.identity, "key": hop.identity}]}
    if hop.work.tunnel:
        listener["tcp"] = "origin"
    services = {"origin": service or static_service(hop)}
    return rouse_command(hop.setting, workers=workers, listeners=[listener], services=services)


def static_service(hop: Hop) -> dict[str, object]:
    return {"static": {"endpoints": [f"127.0.0.1:{hop.origin}"]}}


def peers_for(work: Workload) -> dict[str, Command]:
    with_tunnels: dict[str, Command] = {"nginx": nginx, "HAProxy": haproxy}
    return with_tunnels if work.tunnel else with_tunnels | {"nghttpx": nghttpx, "h2o": h2o}


def packages_for(work: Workload) -> tuple[str, ...]:
    """As ./dev names what it must provide."""
    if work.tunnel:
        return ("nginx", "haproxy", f"libnginx-mod-stream:{stream_module()}")
    return ("nginx", "haproxy", "nghttp2-proxy:nghttpx", "h2o")


VERSION_COMMANDS = {
    "rouse": (ROUSE, "--version"),
    "nginx": ("nginx", "-v"),
    "HAProxy": ("haproxy", "-v"),
    "nghttpx": ("nghttpx", "--version"),
    "h2o": ("h2o", "--version"),
    "OpenSSL": ("openssl", "version"),
    "wrk": ("wrk", "--version"),
    "h2load": ("h2load", "--version"),
}


def versions() -> dict[str, str]:
    """Of those programs that are installed."""
    found = {}
    for name, command in VERSION_COMMANDS.items():
        if shutil.which(command[0]):
            said = subprocess.run(command, capture_output=True, text=True, check=False)
            version = re.search(r"\d+\.\d+\.\d+", said.stdout + said.stderr)
            found[name] = version[0] if version else "of an unknown version"
    return found
