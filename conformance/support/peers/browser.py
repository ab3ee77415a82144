"""A tab of a headless Chromium, which can reach only 127.0.0.1.

As a program, it opens an empty tab to find out whether Chromium works on this machine.
"""

import contextlib
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

TIMEOUT_S = 60
KEY_CODES = {
    "Tab": 9,
    "Enter": 13,
    "End": 35,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowDown": 40,
    "/": 191,
}


class Tab:
    """A tab, driven by the DevTools protocol. Its messages are JSON, each ended by a zero byte."""

    def __init__(self, browser: socket.socket) -> None:
        self.browser = browser
        self.unread = b""
        self.serials = itertools.count(1)
        self.session: dict[str, str] = {}
        self.faults: list[str] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method: str, **params: object) -> dict[str, Any]:
        serial = next(self.serials)
        request = {"id": serial, "method": method, "params": params, **self.session}
        self.browser.sendall(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != serial:
            self.take_note(message.get("method"), message.get("params", {}))
        assert "error" not in message, (request, message)
        return dict(message["result"])

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            more = self.browser.recv(1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return dict(json.loads(message))

    def take_note(self, event: str | None, facts: dict[str, Any]) -> None:
        if event == "Network.requestWillBeSent":
            self.requests.append(facts["request"]["url"])
        elif event == "Runtime.exceptionThrown" or (
            event == "Log.entryAdded" and facts["entry"]["source"] == "security"
        ):
            self.faults.append(str(facts))

    def value(self, expression: str) -> object:
        """None if it throws. In it, `$(selector)` finds an element and `$$` finds all."""
        helpers = (
            "const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)]"
        )
        answer = self.call(
            "Runtime.evaluate", expression=f"{{{helpers}; {expression}}}", returnByValue=True
        )
        return None if "exceptionDetails" in answer else answer["result"].get("value")

    def wait_for(self, condition: str) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not self.value(condition):
            assert time.monotonic() < deadline, (
                condition,
                self.faults,
                self.value("document.body.innerText"),
            )
            time.sleep(0.05)

    def wait_to_show(self, selector: str, text: str = "") -> None:
        element = f"$({json.dumps(selector)})"
        self.wait_for(
            f"{element}.checkVisibility() && {element}.textContent.includes({json.dumps(text)})"
        )

    def wait_to_hide(self, selector: str) -> None:
        self.wait_for(f"!$({json.dumps(selector)})?.checkVisibility()")

    def click(self, selector: str) -> None:
        self.wait_to_show(selector)
        centre = self.value(
            f"const element = $({json.dumps(selector)});"
            "element.scrollIntoView({block: 'nearest'});"
            "const box = element.getBoundingClientRect();"
            "({x: box.x + box.width / 2, y: box.y + box.height / 2})"
        )
        assert isinstance(centre, dict)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **centre)

    def press(self, key: str) -> None:
        stroke = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        self.call(
            "Input.dispatchKeyEvent", type="keyDown", text="\r" if key == "Enter" else "", **stroke
        )
        self.call("Input.dispatchKeyEvent", type="keyUp", **stroke)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)


@contextlib.contextmanager
def open_tab() -> Iterator[Tab]:
    flags = [
        "--headless",
        "--remote-debugging-pipe",
        "--window-size=1400,1000",
        "--disable-gpu",
        "--disable-quic",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-first-run",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    ours, theirs = socket.socketpair()
    ours.settimeout(TIMEOUT_S)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile, ours:
        # It reads commands from descriptor 3 and answers on 4, and exits if they close.
        command = [
            "sh",
            "-c",
            'exec chromium "$@" 3<&0 4<&0 </dev/null',
            "sh",
            *flags,
            f"--user-data-dir={profile}",
        ]
        with theirs:
            chromium = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        try:
            yield Tab(ours)
        finally:
            os.killpg(chromium.pid, signal.SIGKILL)
            chromium.wait()


def main() -> None:
    try:
        with open_tab() as tab:
            tab.wait_for("document.readyState == 'complete'")
    except (AssertionError, OSError) as error:
        sys.exit(f"It opened no tab: {error}")


if __name__ == "__main__":
    main()
