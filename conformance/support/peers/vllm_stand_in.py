"""Acts as `vllm serve` does in sleep mode, with a locked file for the GPU.

It exits, after a line in the file "faults", if it is asked anything while it sleeps, or finds the
GPU taken.
"""

import argparse
import fcntl
import json
import os
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NoReturn

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("verb", choices=["serve"])
parser.add_argument("model")
parser.add_argument("--served-model-name")
parser.add_argument("--enable-sleep-mode", action="store_true")
parser.add_argument("--gpu-memory-utilization", type=float)
parser.add_argument("--host")
parser.add_argument("--port", type=int)
flags = parser.parse_args()
can_sleep = flags.enable_sleep_mode and os.environ.get("VLLM_SERVER_DEV_MODE") == "1"


def crash(why: str) -> NoReturn:
    with Path("faults").open("a") as faults:
        print(why, file=faults)
    os._exit(1)


class Gpu:
    def __init__(self) -> None:
        self.file = os.open("gpu" + os.environ["CUDA_VISIBLE_DEVICES"], os.O_CREAT | os.O_RDWR)
        self.held = False

    def take(self) -> None:
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            crash("the GPU is taken")
        self.held = True

    def release(self) -> None:
        time.sleep(0.05)
        fcntl.flock(self.file, fcntl.LOCK_UN)
        self.held = False


gpu = Gpu()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(200 if self.path == "/health" else 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        if can_sleep and self.path == "/wake_up":
            gpu.take()
            self.answer(200)
        elif can_sleep and self.path == "/sleep?level=1":
            self.answer(200, then_sleep=True)
        elif self.path == "/v1/completions":
            self.answer(200 if json.loads(body)["model"] == flags.served_model_name else 404)
        else:
            self.answer(404)

    def answer(self, status: int, *, then_sleep: bool = False) -> None:
        if not gpu.held:
            crash(f"{self.requestline} while asleep")
        if then_sleep:
            gpu.release()
        self.send_response(status)
        self.send_header("X-Pid", str(os.getpid()))
        self.send_header("Content-Length", "0")
        self.end_headers()


gpu.take()
HTTPServer((flags.host, flags.port), Handler).serve_forever()
