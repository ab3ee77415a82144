"""Makes gRPC calls, and prints a line for each.

A call is the name of a scenario for grpc_server.py, or the path of a unary method.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import SimpleQueue

import grpc  # type: ignore[import]


def until_status(replies: Iterator[bytes]) -> str:
    words = []
    try:
        while True:
            words.append(next(replies).decode())
    except StopIteration:
        return " ".join([*words, "OK"])
    except grpc.RpcError as error:
        return " ".join([*words, error.code().name])


def unary(channel: grpc.Channel) -> str:
    return str(channel.unary_unary("/T/Unary")(b"olleh").decode())


def large(channel: grpc.Channel) -> str:
    request = bytes(range(251)) * 12000
    return "intact" if channel.unary_unary("/T/Unary")(request) == request[::-1] else "damaged"


def metadata(channel: grpc.Channel) -> str:
    sent = [("note", "a"), ("note", "b"), ("note-bin", b"\0\xff\n")]
    _, call = channel.unary_unary("/T/Unary").with_call(b"", metadata=sent)
    return " ".join(
        str([value for name, value in received if "note" in name])
        for received in (call.initial_metadata(), call.trailing_metadata())
    )


def split(channel: grpc.Channel) -> str:
    return until_status(channel.unary_stream("/T/Split")(b"a b c"))


def join(channel: grpc.Channel) -> str:
    return str(channel.stream_unary("/T/Join")(iter([b"a", b"b", b"c"])).decode())


def converse(channel: grpc.Channel, method: str, last: bytes | None) -> str:
    """Sends the second message only once the first has been answered."""
    requests: SimpleQueue[bytes | None] = SimpleQueue()
    replies = channel.stream_stream(method)(iter(requests.get, None))
    requests.put(b"a")
    first = next(replies).decode()
    requests.put(b"b")
    requests.put(last)
    outcome = f"{first} {until_status(replies)}"
    requests.put(None)
    return outcome


def fail(channel: grpc.Channel, request: bytes) -> str:
    replies = channel.unary_stream("/T/Fail")(request)
    return f"{until_status(replies)} {replies.details()}"


def cancel(channel: grpc.Channel) -> str:
    replies = channel.unary_stream("/T/Wait")(b"")
    first = next(replies).decode()
    replies.cancel()
    return f"{first} {replies.code().name}"


def status(channel: grpc.Channel, method: str, deadline: float | None) -> str:
    try:
        channel.unary_unary(method)(b"", timeout=deadline)
    except grpc.RpcError as error:
        return str(error.code().name)
    return "OK"


SCENARIOS: dict[str, Callable[[grpc.Channel], str]] = {
    "unary": unary,
    "large": large,
    "metadata": metadata,
    "split": split,
    "join": join,
    "chat": lambda channel: converse(channel, "/T/Chat", None),
    "fail-at-once": lambda channel: fail(channel, b""),
    "fail-later": lambda channel: fail(channel, b"a b"),
    "client-cancels": cancel,
    "server-cancels": lambda channel: converse(channel, "/T/Cancel", b"c"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ca", type=Path)
    parser.add_argument("--deadline", type=float)
    parser.add_argument("address")
    parser.add_argument("calls", nargs="+")
    given = parser.parse_args()
    channel = (
        grpc.secure_channel(given.address, grpc.ssl_channel_credentials(given.ca.read_bytes()))
        if given.ca
        else grpc.insecure_channel(given.address)
    )
    with channel:
        grpc.channel_ready_future(channel).result()
        for call in given.calls:
            scenario = SCENARIOS.get(call)
            outcome = scenario(channel) if scenario else status(channel, call, given.deadline)
            print(f"{call}: {outcome}")


if __name__ == "__main__":
    main()
