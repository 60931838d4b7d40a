"""Starts server programs on free loopback ports."""

import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from .measure import Command
from .tools import Failure


def reserve(stack: ExitStack) -> socket.socket:
    """A port that refuses connections, and that nothing else can take."""
    held = stack.enter_context(socket.socket())
    held.bind(("127.0.0.1", 0))
    return held


def free_port() -> int:
    with ExitStack() as stack:
        return int(reserve(stack).getsockname()[1])


def serve(stack: ExitStack, command: Command, port: int) -> int:
    server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(server.kill)
    await_port(server, port, str(command[0]))
    return port


def await_port(server: subprocess.Popen[bytes], port: int, name: str) -> None:
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    raise Failure(f"{name} didn't start")


def tinyproxy(stack: ExitStack, folder: Path) -> int:
    port = free_port()
    config = folder / f"{port}.conf"
    config.write_text(f"Listen 127.0.0.1\nPort {port}\nLogLevel Critical\n")
    return serve(stack, ["tinyproxy", "-d", "-c", config], port)
