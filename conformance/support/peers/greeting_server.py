"""A TCP server on $PORT that speaks first, and says what it heard once the client has finished."""

import os
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Greeter(StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(b"220 ready\n")
        self.wfile.write(b"heard " + self.rfile.read())


if __name__ == "__main__":
    ThreadingTCPServer.allow_reuse_address = True
    ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Greeter).serve_forever()
