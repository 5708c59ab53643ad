#!/usr/bin/env python3
"""The relay and the switchboard, against the same real servers run directly, as ratios in one run.

    bench/proxy.py BINARY

Needs Linux, `npm ci --prefix tests/tools`, and the right to make a network namespace: it runs the real
Claude Code, with no network but a loopback mock of the model.
"""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from common import TOOLS, Home, Report, go_offline, scratch_home

Json = dict[str, Any]

SERVERS: dict[str, list[str]] = {
    "everything": ["mcp-server-everything"],
    "memory": ["mcp-server-memory"],
    "filesystem": ["mcp-server-filesystem", "."],
    "sequential-thinking": ["mcp-server-sequential-thinking"],
    "playwright": ["playwright-mcp"],
}
MASTER: Json = {"mcpServers": {name: {"command": argv[0], "args": argv[1:]} for name, argv in SERVERS.items()},
                "agents": {"show": {"command": "cat", "args": ["{config}"]}}}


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

    def children(self) -> int:
        parents = [stat.read_text().rsplit(")", 1)[1].split()[1] for stat in Path("/proc").glob("[0-9]*/stat") if stat.exists()]
        return parents.count(str(self.process.pid))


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


def relay_argv(home: Home, binary: str, name: str) -> list[str]:
    entry = json.loads(home.run(binary, "run", "show", f"+{name}", "++lazy"))["mcpServers"][name]
    return [entry["command"], *entry["args"]]


def calls(home: Home, binary: str, report: Report) -> None:
    # The server sends the text twice: as content, and as structured content.
    big = home.write("project/big.txt", "a line of an ordinary text file, with a \"quote\"\n" * 49_000)
    for label, name, tool, arguments, runs, targets in [
        ("A small call", "everything", "echo", {"message": "hi"}, 200, (2, 4)),
        ("A 5 MB result", "filesystem", "read_text_file", {"path": str(big)}, 3, (1.2, 1.5)),
    ]:
        clients = [Client(home, argv) for argv in (SERVERS[name], relay_argv(home, binary, name), [binary, "serve"])]
        plain, through = {"name": tool, "arguments": arguments}, {"name": name, "arguments": {"tool": tool, "arguments": arguments}}
        actions: list[Callable[[], object]] = []
        for client, params in zip(clients, (plain, plain, through)):
            client.open()
            actions.append(lambda client=client, params=params: client.request("tools/call", params))  # type: ignore[misc]
        medians(actions, 5, runs)
        direct, *others = medians(actions, 20, runs)
        for way, taken, target in zip(("relay", "switchboard"), others, targets):
            report.row(f"{label}, {way}", taken / direct, target, f"{taken * 1000:.2f} ms against {direct * 1000:.2f} ms")
        before = clients[1].cpu_ns()
        time.sleep(2)
        report.row(f"{label}, then the idle relay's memory", clients[1].private_mb(), 5,
                   f"{(clients[1].cpu_ns() - before) / 1e6:.2f} ms of CPU in 2 s", " MB")
        for client in clients:
            client.close()


def readiness(home: Home, binary: str, report: Report) -> None:
    sizes: dict[int, int] = {}

    def ready(commands: list[list[str]]) -> float:
        start = time.perf_counter()
        clients = [Client(home, argv) for argv in commands]
        lists = [client.open() for client in clients]
        taken = time.perf_counter() - start
        sizes[len(commands)] = sum(len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode()) for tools in lists)
        for client in clients:
            client.close()
        return taken

    home.run(binary, "test")
    direct, board = medians([lambda: ready(list(SERVERS.values())), lambda: ready([[binary, "serve"]])], 7)
    report.row("Switchboard ready", 100 * board / direct, 2, f"{board * 1000:.1f} ms against {direct * 1000:.0f} ms", "%")
    report.row("Switchboard's tool list", sizes[1], 1800, f"against {sizes[len(SERVERS)]} bytes", " bytes")
    client = Client(home, [binary, "serve"])
    client.open()
    report.row("Switchboard's memory when ready", client.private_mb(), 10, f"{client.children()} servers running", " MB")
    client.close()


def first_request(home: Home, binary: str, report: Report) -> None:
    arrivals: list[float] = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if b'"tools"' in self.rfile.read(int(self.headers["Content-Length"])):
                arrivals.append(time.perf_counter())
            # Only the request's arrival matters, and a refusal ends the run at once.
            self.send_error(400)

        def log_message(self, *_: object) -> None:
            pass

    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    env = home.env | {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}",
                      "CLAUDE_CODE_TMPDIR": str(home.root), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                      "DISABLE_AUTOUPDATER": "1", "ENABLE_TOOL_SEARCH": "false"}

    def launch(*words: str) -> float:
        arrivals.clear()
        start = time.perf_counter()
        subprocess.run([binary, "run", "claude", *words, "-p", "hi"], env=env, cwd=home.project,
                       stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return arrivals[0] - start

    launch("++all", "++lazy")
    none, lazy, direct = medians([lambda: launch("++none"), lambda: launch("++all", "++lazy"), lambda: launch("++all")], 25)
    for label, taken, target in (("five lazy servers", lazy, 1.25), ("the same five, not lazy", direct, None)):
        report.row(f"Claude's first request, {label}", taken / none, target, f"{taken * 1000:.0f} ms against {none * 1000:.0f} ms with none")


def main(binary: str) -> None:
    report = Report()
    with scratch_home(TOOLS) as home:
        home.write(".mcp-master.json", MASTER)
        for part in (first_request, calls, readiness):
            part(home, binary, report)
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    go_offline()
    main(os.path.abspath(sys.argv[1]))
