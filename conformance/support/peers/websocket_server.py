"""A WebSocket server on $PORT that echoes each message, and prints how each connection closed."""

import asyncio
import os
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.legacy.server import WebSocketServerProtocol, serve
from websockets.typing import Subprotocol


async def echo(client: WebSocketServerProtocol) -> None:
    with suppress(ConnectionClosed):
        async for message in client:
            await client.send(message)
    print(f"closed with {client.close_code}")


async def main() -> None:
    port = int(os.environ["PORT"])
    async with serve(echo, "127.0.0.1", port, subprotocols=[Subprotocol("echo")], max_size=None):
        await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main())
