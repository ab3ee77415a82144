"""How each proxy is run: one thread, no access log, forwarding headers on, kept-alive backend
connections, and the best tuning that is known for the workload."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import tls
from .nginx import http_section, nginx_command, stream_module
from .processes import Server
from .rouse import rouse_command
from .setting import ROUSE, Setting
from .workloads import Workload


@dataclass(frozen=True)
class Hop:
    setting: Setting  # With a folder of this proxy's own.
    work: Workload
    port: int
    origin: int
    origin_server: Server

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
    if work.large_upload:
        buffers = "proxy_request_buffering off; client_body_buffer_size 256k;"
    forward = f"""
        proxy_pass {"https" if work.sparse else "http"}://origin;
        proxy_http_version 1.1;
        proxy_buffering {"on" if work.http2 else "off"};
        {buffers}
        proxy_set_header Connection "";
        proxy_set_header X-Forwarded-For $remote_addr;
        proxy_set_header X-Forwarded-Proto $scheme;
    """
    if work.sparse:
        forward += f"""
            proxy_ssl_protocols TLSv1.3;
            proxy_ssl_session_reuse on;
            proxy_ssl_verify on;
            proxy_ssl_name localhost;
            proxy_ssl_trusted_certificate {hop.identity};
        """
    if work.grpc:
        forward = """
            grpc_pass grpc://origin;
            grpc_set_header X-Forwarded-For $remote_addr;
            grpc_set_header X-Forwarded-Proto $scheme;
        """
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
            location / {{ {forward} }}
        }}
    """
    stem = hop.setting.folder / "nginx"
    return [*tls.wrapper(hop.setting.folder), *nginx_command(stem, http_section(stem, http))]


def haproxy(hop: Hop) -> list[str]:
    work = hop.work
    plain = "proto h2" if work.http2 else ""
    speaks = f"ssl crt {hop.identity} alpn h2,http/1.1" if work.tls else plain
    backend = "proto h2" if work.grpc else ""
    if work.sparse:  # It resumes sessions by default.
        backend = f"ssl verify required ca-file {hop.identity} verifyhost localhost"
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
            {"option splice-request" if work.large_upload else ""}
            server origin 127.0.0.1:{hop.origin} {backend}\n""")
    return [*tls.wrapper(hop.setting.folder), "haproxy", "-db", "-f", str(file)]


def nghttpx(hop: Hop) -> list[str]:
    backend = ";;proto=h2" if hop.work.grpc else ""
    if hop.work.sparse:  # It resumes sessions by default.
        backend = ";;tls;sni=localhost"
    return [
        *tls.wrapper(hop.setting.folder),
        *("nghttpx", "--conf=/dev/null", "--single-process", "--single-thread", "--no-ocsp"),
        *("--add-x-forwarded-for", "--backend-connections-per-host=1000"),
        *(["--backend-request-buffer=256K"] if hop.work.large_upload else []),
        f"--frontend=127.0.0.1,{hop.port}{'' if hop.work.tls else ';no-tls'}",
        f"--backend=127.0.0.1,{hop.origin}{backend}",
        *([f"--cacert={hop.identity}"] if hop.work.sparse else []),
        *([hop.identity, hop.identity] if hop.work.tls else []),
    ]


def h2o(hop: Hop) -> list[str]:
    listener: dict[str, object] = {"host": "127.0.0.1", "port": hop.port}
    if hop.work.tls:
        files = {"certificate-file": hop.identity, "key-file": hop.identity}
        listener["ssl"] = files | {"ocsp-update-interval": "0", "neverbleed": "OFF"}
    forward = {
        "proxy.reverse.url": f"{'https' if hop.work.sparse else 'http'}://127.0.0.1:{hop.origin}/",
        "proxy.timeout.keepalive": 60000,
    }
    if hop.work.sparse:
        forward |= {"proxy.ssl.cafile": hop.identity, "proxy.ssl.session-cache": "ON"}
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
    command = rouse_command(hop.setting, workers=workers, listeners=[listener], services=services)
    return [*tls.wrapper(hop.setting.folder), *command]


def static_service(hop: Hop) -> dict[str, object]:
    service: dict[str, object] = {"static": {"endpoints": [f"127.0.0.1:{hop.origin}"]}}
    if hop.work.grpc:
        service["protocol"] = "http2"
    if hop.work.sparse:
        service["tls"] = {"ca": hop.identity, "server_name": "localhost"}
    return service


def baseline_of(command: Command) -> Command:
    return lambda hop: [str(hop.setting.baseline) if w == ROUSE else w for w in command(hop)]


def peers_for(work: Workload) -> dict[str, Command]:
    peers: dict[str, Command] = {"nginx": nginx, "HAProxy": haproxy}
    if not work.tunnel:
        peers["nghttpx"] = nghttpx
    if not work.tunnel and not work.grpc:  # h2o 2.2 speaks only HTTP/1.1 to a backend.
        peers["h2o"] = h2o
    return peers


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


def versions() -> str:
    """Of those programs that are installed."""
    found = {}
    for name, command in VERSION_COMMANDS.items():
        if shutil.which(command[0]):
            said = subprocess.run(command, capture_output=True, text=True, check=False)
            version = re.search(r"\d+\.\d+\.\d+", said.stdout + said.stderr)
            found[name] = version[0] if version else "of an unknown version"
    if "rouse" in found:  # Builds of one version differ.
        found["rouse"] += f" (SHA-256 {hashlib.sha256(Path(ROUSE).read_bytes()).hexdigest()[:8]})"
    return ", ".join(f"{name} {version}" for name, version in found.items())
