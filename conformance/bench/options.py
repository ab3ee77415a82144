"""CPU a request, of a route with options against one without.

Both sides of a pair get the same bytes, credentials included, so a ratio shows only the options.
"""

import base64
from collections.abc import Mapping

from .cost import compare
from .proxies import Hop, rouse, static_service
from .report import Table
from .setting import Setting
from .workloads import Workload

SUMMARY = "CPU a request: h1 with route options, against the same requests without them"

KEY = "bench-0123456789abcdef0123456789abcdef"
LOGIN = base64.b64encode(b"ada:bench-password").decode()
HTPASSWD = "ada:$2y$10$bSTOHbAUrkKeZhB1EpkMQObWFI3PC4IgTkfP6epJ4FkhYm7t5wzY6"

KEYED = Workload(
    "h1 with an allow list, a key and two header changes", headers=[f"Authorization: Bearer {KEY}"]
)
LOGGED_IN = Workload(
    "h1 with bcrypt and a returning user", headers=[f"Authorization: Basic {LOGIN}"]
)


def with_options(hop: Hop, options: Mapping[str, object]) -> list[str]:
    return rouse(hop, static_service(hop) | options)


def with_key(hop: Hop) -> list[str]:
    file = hop.setting.folder / "keys.txt"
    file.write_text(f"{KEY}\n")
    options = {
        "allow": ["10.0.0.0/8", "192.168.0.0/16", "127.0.0.0/8"],
        "auth": {"keys": {"file": str(file)}},
        "request_headers": {"set": {"X-Env": "bench"}},
        "response_headers": {"set": {"X-Frame-Options": "DENY"}},
    }
    return with_options(hop, options)


def with_password(hop: Hop) -> list[str]:
    file = hop.setting.folder / "users.htpasswd"
    file.write_text(f"{HTPASSWD}\n")
    return with_options(hop, {"auth": {"basic": {"file": str(file)}}})


def run(setting: Setting) -> Table:
    key = compare(setting, KEYED, ("key", with_key), {"no options": rouse})
    login = compare(setting, LOGGED_IN, ("bcrypt", with_password), {"no options": rouse})
    header = [title.replace("key /", "with options /") for title in key.header]
    return Table(header, [*key.rows, *login.rows], [*key.figures, *login.figures])
