#!/usr/bin/env python3
"""What a hub's tunnel costs, as ratios in one run on loopback.

    bench/hub.py BINARY

The server is the real server-everything. Needs `npm ci --prefix tests/tools`.
"""

import http.client
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from common import TOOLS, Home, Report, go_offline, scratch_home

MACHINES, SERVERS = 200, 5
ENTRIES = {"mcpServers": {f"s{n}": {"command": "mcp-server-everything"} for n in range(SERVERS)}}


class Client:
    """A session over one kept-alive connection."""

    def __init__(self, home: Home, port: int, path: str) -> None:
        token = (home.root / ".local/state/mcpsel/token").read_text().strip()
        self.connection, self.path = http.client.HTTPConnection("127.0.0.1", port), path
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.post(json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).encode())
        self.post(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}).encode())

    def post(self, body: bytes) -> Any:  # noqa: ANN401
        self.connection.request("POST", self.path, body, self.headers)
        response = self.connection.getresponse()
        self.headers["Mcp-Session-Id"] = response.getheader("Mcp-Session-Id") or self.headers["Mcp-Session-Id"]
        text = response.read().strip()
        return json.loads(text if text.startswith(b"{") else text.rsplit(b"data: ")[-1]) if text else None

    def echo(self, tool: str, size: int) -> Callable[[], None]:
        """A call whose argument and result each have about this many bytes."""
        params = {"name": tool, "arguments": {"message": "x" * size}}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()

        def call() -> None:
            answer = self.post(body)
            if "result" not in answer or len(answer["result"]["content"][0]["text"]) < size:
                raise SystemExit(f"{tool} failed: {str(answer)[:300]}")

        return call


def medians(calls: list[Callable[[], None]], rounds: int) -> list[float]:
    """The median milliseconds of each call. They take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for round_ in range(-rounds // 5, rounds):
        for call, taken in zip(calls, times):
            began = time.perf_counter()
            call()
            taken += [(time.perf_counter() - began) * 1000] * (round_ >= 0)
    return [statistics.median(taken) for taken in times]


def start(stack: ExitStack, home: Home, ready: str, *argv: str) -> int:
    """Runs a process until the stack closes, and returns its id once its stderr has said `ready`."""
    log = home.root / f"stderr-{time.monotonic_ns()}"
    with log.open("w") as stderr:
        process = subprocess.Popen(argv, env=home.env, cwd=home.project, stdin=subprocess.DEVNULL, stderr=stderr)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    while ready not in log.read_text():
        if process.poll() is not None:
            raise SystemExit(f"{argv} failed:\n{log.read_text()}")
        time.sleep(0.005)
    return process.pid


def hub_with(stack: ExitStack, binary: str, port: int, machines: int) -> tuple[Home, int]:
    """A hub, and its process id. The machines share a home, and each is a process with its own invite."""
    hub, far = (stack.enter_context(scratch_home(TOOLS)) for _ in range(2))
    far.write(".mcp-master.json", ENTRIES)
    pid = start(stack, hub, "machines join", binary, "hub", "start", "--flat", f"--listen={port}", f"--tunnel={port + 1}")
    for n in range(machines):
        invite = far.write("invite", hub.run(binary, "hub", "invite", f"m{n}", f"--at=127.0.0.1:{port + 1}"))
        start(stack, far, "joined the hub", binary, "hub", "join", "++all", f"--invite={invite}")
    return hub, pid


def listener(stack: ExitStack, binary: str, port: int) -> Home:
    """A local `serve --listen` with the servers that a machine has."""
    home = stack.enter_context(scratch_home(TOOLS))
    home.write(".mcp-master.json", ENTRIES)
    start(stack, home, "serving", binary, "serve", "--flat", f"--listen={port}")
    return home


def first_call(home: Home, port: int, tool: str) -> float:
    """The milliseconds that the first client takes to connect and get an answer."""
    began = time.perf_counter()
    Client(home, port, "/mcp").echo(tool, 10)()
    return (time.perf_counter() - began) * 1000


def cold(binary: str, report: Report) -> None:
    """Each round has new homes and processes, so no server runs yet and no tool list is saved."""
    local, tunnel = [], []
    for port in range(4100, 4170, 10):
        with ExitStack() as stack:
            local.append(first_call(listener(stack, binary, port), port, "s0__echo"))
        with ExitStack() as stack:
            tunnel.append(first_call(hub_with(stack, binary, port + 1, 1)[0], port + 1, "m0__s0__echo"))
    near, far = statistics.median(local), statistics.median(tunnel)
    report.row("The first call ever: tunnel ÷ local `serve --listen`", far / near, None, f"{far:.0f} ÷ {near:.0f} ms")


def resident_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def main(binary: str) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    report = Report()
    cold(binary, report)
    with ExitStack() as stack:
        local = Client(listener(stack, binary, 4000), 4000, "/mcp")
        one = Client(hub_with(stack, binary, 4010, 1)[0], 4010, "/mcp")
        for case, size, rounds in [("A small call", 10, 3000), ("A call with 5 MB each way", 5_000_000, 30)]:
            near, far = medians([local.echo("s0__echo", size), one.echo("m0__s0__echo", size)], rounds)
            report.row(f"{case}: tunnel ÷ local `serve --listen`", far / near, 1.5, f"{far:.2f} ÷ {near:.2f} ms")

        # A new hub with one machine, so that both servers have had the same calls.
        one = Client(hub_with(stack, binary, 4020, 1)[0], 4020, "/mcp")
        home, pid = hub_with(stack, binary, 4030, MACHINES)
        many = Client(home, 4030, "/mcp")
        few, crowd = medians([one.echo("m0__s0__echo", 10), many.echo(f"m{MACHINES - 1}__s0__echo", 10)], 3000)
        report.row(f"A small call: {MACHINES} machines ÷ one", crowd / few, 1.2, f"{crowd:.2f} ÷ {few:.2f} ms")
        report.row(f"The hub's memory (RSS), {MACHINES} machines of {SERVERS} servers", resident_megabytes(pid), 100, unit=" MB")
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    go_offline()
    main(str(Path(sys.argv[1]).resolve()))
