"""Stays on a WebSocket, with frequent pings, until it is closed, and prints the code.

At SIGUSR1 it stops sending the messages that --chat asks for.
"""

import argparse
import asyncio
import signal
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.legacy.client import connect


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chat", action="store_true")
    parser.add_argument("url")
    given = parser.parse_args()
    hushed = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, hushed.set)

    async with connect(given.url, ping_interval=0.02, open_timeout=None) as server:
        print("open")
        with suppress(ConnectionClosed):
            while given.chat and not hushed.is_set():
                await server.send("hello")
                await server.recv()
                await asyncio.sleep(0.02)
        await server.wait_closed()
        print(f"closed with {server.close_code}")


if __name__ == "__main__":
    asyncio.run(main())
