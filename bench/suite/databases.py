"""Starts MariaDB and Kafka on loopback."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from .servers import await_port, free_port, serve
from .tools import ROOT, output, scratch


@dataclass(frozen=True)
class MariaDb:
    port: int

    def ask(self, sql: str) -> str:
        login = ["--no-defaults", "--host=127.0.0.1", f"--port={self.port}", "--user=root"]
        return output("mariadb", *login, "--default-character-set=utf8mb4", "--skip-column-names", f"--execute={sql}")


@dataclass(frozen=True)
class Kafka:
    address: str

    def tool(self, name: str, *arguments: str) -> str:
        program = f"org.apache.kafka.tools.{name}"
        return output(ROOT / "scripts/kafka", "java", program, "--bootstrap-server", self.address, *arguments)

    def messages(self, topic: str) -> int:
        return sum(int(line.rpartition(":")[2]) for line in self.tool("GetOffsetShell", "--topic", topic).splitlines())


@contextmanager
def mariadb() -> Iterator[MariaDb]:
    """With its default durability, and a buffer pool that holds the tables."""
    with scratch() as folder, ExitStack() as stack:
        options = ["--no-defaults", f"--datadir={folder}/data"]
        output("mariadb-install-db", *options, "--skip-test-db", "--auth-root-authentication-method=normal")
        port = free_port()
        options += ["--user=root", "--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        options += ["--innodb-buffer-pool-size=1G", f"--log-error={folder}/log"]
        yield MariaDb(serve(stack, ["mariadbd", *options], port))


@contextmanager
def kafka() -> Iterator[Kafka]:
    port = free_port()
    command = [str(ROOT / "scripts/kafka"), "serve", str(port), str(free_port())]
    # Leaving this closes the script's stdin, which ends the broker.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as keeper:
        await_port(keeper, port, "Kafka")
        yield Kafka(f"127.0.0.1:{port}")
