"""The five real servers, and a client for measuring them."""

import contextlib
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import Home

Json = dict[str, Any]

SERVERS: dict[str, list[str]] = {
    "everything": ["mcp-server-everything"],
    "memory": ["mcp-server-memory"],
    "filesystem": ["mcp-server-filesystem", "."],
    "sequential-thinking": ["mcp-server-sequential-thinking"],
    "playwright": ["playwright-mcp"],
}


def write_master(home: Home, **more: object) -> None:
    """The five servers, each with `more` in its entry, and the agent `show`, which prints its config."""
    entries = {name: {"command": argv[0], "args": argv[1:], **more} for name, argv in SERVERS.items()}
    home.write(".mcp-master.json", {"mcpServers": entries, "agents": {"show": {"command": "cat", "args": ["{config}"]}}})


def launched(home: Home, binary: str, *words: str) -> dict[str, list[str]]:
    """The command of each entry that an agent would get."""
    entries = json.loads(home.run(binary, "run", "show", *words))["mcpServers"]
    return {name: [entry["command"], *entry.get("args", [])] for name, entry in entries.items()}


class Client:
    """A stdio MCP client that parses each answer, as any real one does."""

    def __init__(self, home: Home, argv: list[str]) -> None:
        self.process = subprocess.Popen(argv, env=home.env, cwd=home.project, bufsize=1 << 16,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.last_id = 0

    def send(self, message: Json) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, params: Json) -> Json:
        assert self.process.stdout
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        while "method" in (message := json.loads(self.process.stdout.readline())):
            if message["method"] == "roots/list":
                self.send({"id": message["id"], "result": {"roots": []}})
        result: Json = message["result"]
        assert not result.get("isError"), result
        return result

    def open(self, *capabilities: str) -> Json:
        """Opens the session, and returns the list of tools."""
        self.request("initialize", {"protocolVersion": "2025-11-25", "clientInfo": {"name": "bench", "version": "1"},
                                    "capabilities": {name: {} for name in capabilities}})
        self.send({"method": "notifications/initialized"})
        return self.request("tools/list", {})

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait()

    def private_mb(self) -> float:
        """Anonymous memory: what this process holds that no other could share."""
        fields = dict(line.split(":", 1) for line in Path(f"/proc/{self.process.pid}/status").read_text().splitlines())
        return int(fields["RssAnon"].split()[0]) / 1024

    def cpu_ns(self) -> int:
        return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat"))


def memory_mb(home: Home) -> float:
    """The proportional set size of every process that runs in this home, detached ones included."""
    total, mark = 0, f"HOME={home.root}".encode()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                total += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total / 1024


def medians(actions: list[Callable[[], object]], rounds: int, runs: int = 1) -> list[float]:
    """Short rounds in turn, so that a slow moment of the machine falls on every action alike."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds):
        for samples, action in zip(times, actions):
            for _ in range(runs):
                start = time.perf_counter()
                measured = action()
                samples.append(measured if isinstance(measured, float) else time.perf_counter() - start)
    return [statistics.median(samples) for samples in times]
