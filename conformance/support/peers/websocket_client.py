"""Talks to websocket_server.py, and prints what comes back."""

import argparse
import asyncio
import random
import signal
import ssl

from websockets.legacy.client import connect
from websockets.typing import Subprotocol


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ca")
    parser.add_argument("--pause", action="store_true", help="stay silent until SIGUSR1")
    parser.add_argument("url")
    given = parser.parse_args()
    resumed = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, resumed.set)

    async with connect(
        given.url,
        ssl=ssl.create_default_context(cafile=given.ca) if given.ca else None,
        subprotocols=[Subprotocol("other"), Subprotocol("echo")],
        max_size=None,
        open_timeout=None,
    ) as server:
        print(server.subprotocol, *(extension.name for extension in server.extensions))
        if given.pause:
            await resumed.wait()
        await server.send("hello")
        print(await server.recv())
        large = random.Random(1).randbytes(1_000_000)
        await server.send(large)
        print("intact" if await server.recv() == large else "damaged")
        await (await server.ping())
        await server.close(4321)
        print(f"closed with {server.close_code}")


if __name__ == "__main__":
    asyncio.run(main())
