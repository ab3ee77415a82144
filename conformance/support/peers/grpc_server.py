"""A gRPC server on $PORT whose messages are plain bytes. It prints what becomes of its calls."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc  # type: ignore[import]


def unary(request: bytes, context: grpc.ServicerContext) -> bytes:
    own = [(name, value) for name, value in context.invocation_metadata() if "note" in name]
    context.send_initial_metadata(own)
    context.set_trailing_metadata(own)
    return request[::-1]


def split(request: bytes, _context: grpc.ServicerContext) -> Iterator[bytes]:
    yield from request.split()


def join(requests: Iterator[bytes], _context: grpc.ServicerContext) -> bytes:
    return b" ".join(requests)


def chat(requests: Iterator[bytes], _context: grpc.ServicerContext) -> Iterator[bytes]:
    return (request.upper() for request in requests)


def fail(request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    yield from request.split()
    context.abort(grpc.StatusCode.NOT_FOUND, "no café")


def wait(_request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    ended = threading.Event()
    context.add_callback(ended.set)
    yield b"waiting"
    ended.wait()
    print("the client cancelled")


def cancel(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
    yield next(requests)
    next(requests)
    context.cancel()


def main() -> None:
    methods = {
        "Unary": grpc.unary_unary_rpc_method_handler(unary),
        "Split": grpc.unary_stream_rpc_method_handler(split),
        "Join": grpc.stream_unary_rpc_method_handler(join),
        "Chat": grpc.stream_stream_rpc_method_handler(chat),
        "Fail": grpc.unary_stream_rpc_method_handler(fail),
        "Wait": grpc.unary_stream_rpc_method_handler(wait),
        "Cancel": grpc.stream_stream_rpc_method_handler(cancel),
    }
    server = grpc.server(ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("T", methods)])
    server.add_insecure_port(f"{os.environ.get('BIND', '127.0.0.1')}:{os.environ['PORT']}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
