#!/usr/bin/env python3
"""Measures the console in Chromium with 50 servers, 10,000 recorded calls and 20 more each second, and its memory
over 200 reloads beside a 5 MB `.claude.json`.

Usage: bench/console.py MCPSEL FIXTURE [RELOADS], where FIXTURE is the built example `fixture`.
"""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import ROOT, TOOLS, Home, Report, go_offline, scratch_home

SERVERS, CALLS, CALLS_A_SECOND, RELOADS = 50, 10_000, 20, 200
# The allocator takes a few reloads to reach the size that it keeps.
WARMING_RELOADS = 10


@contextmanager
def running(home: Home, *argv: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(argv, env=home.env, cwd=home.project, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


class Client:
    """Calls each of a `serve`'s servers in turn."""

    def __init__(self, serve: subprocess.Popen[str]) -> None:
        self.serve, self.ids = serve, itertools.count()
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}})
        self.calls = 0

    def request(self, method: str, params: dict[str, object]) -> None:
        assert self.serve.stdout
        number = next(self.ids)
        print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), file=self.serve.stdin, flush=True)
        while (answer := json.loads(self.serve.stdout.readline())).get("id") != number:
            pass
        assert "result" in answer, answer

    def call(self) -> None:
        self.request("tools/call", {"name": f"s{self.calls % SERVERS}__echo", "arguments": {"text": f"call {self.calls}"}})
        self.calls += 1

    def keep_calling(self, stop: threading.Event) -> None:
        due = time.monotonic()
        while not stop.wait(max(0, (due := due + 1 / CALLS_A_SECOND) - time.monotonic())):
            self.call()


def browse(home: Home, address: str, reloads: int = 0) -> str:
    chromium = shutil.which("chromium") or shutil.which("google-chrome") or sys.exit("install Chromium")
    return home.run(TOOLS / "node", ROOT / "tests/browser/load.mjs", address, chromium, str(reloads))


def megabytes(home: Home, pid: int) -> float:
    return int(home.run("ps", "-o", "rss=", "-p", str(pid))) * 1024 / 1e6


def measure(home: Home, console: subprocess.Popen[str], reloads: int, report: Report) -> None:
    assert console.stdout
    address = console.stdout.readline().strip()
    times: dict[str, list[float]] = json.loads(browse(home, address))
    for key, name in [("servers", "Servers"), ("calls", "Calls")]:
        report.row(f"longest stall of the {name} page", max(times[key]), 200, "in 10 s", " ms")
    report.row("opening the Calls page", times["page"][0], 1000, "the first time", " ms")
    for key, case in [("older", "turning to older calls"), ("call", "opening an older call's recording")]:
        report.row(case, statistics.median(times[key]), 100, f"median of {len(times[key])}; at most {max(times[key]):.0f} ms", " ms")

    browse(home, address, WARMING_RELOADS)
    before = megabytes(home, console.pid)
    browse(home, address, reloads)
    after = megabytes(home, console.pid)
    report.row(f"memory after {reloads} reloads ÷ before", after / before, 1.25, f"{after:.0f} MB and {before:.0f} MB")


def main() -> None:
    go_offline()
    mcpsel, fixture = (Path(arg).resolve() for arg in sys.argv[1:3])
    reloads = int(sys.argv[3]) if len(sys.argv) > 3 else RELOADS
    report = Report()
    with scratch_home() as home:
        servers = {f"s{n}": {"command": str(fixture), "args": [f"s{n}"]} for n in range(SERVERS)}
        home.write(".mcp-master.json", {"mcpServers": servers})
        projects = {f"/projects/{n}": {"history": [{"display": "x" * 440}] * 10} for n in range(1000)}
        home.write(".claude.json", {"mcpServers": {"s0": servers["s0"]}, "projects": projects})
        with running(home, mcpsel, "serve", "--flat", "--record") as serve:
            client, stop = Client(serve), threading.Event()
            for _ in range(CALLS):
                client.call()
            caller, began = threading.Thread(target=client.keep_calling, args=[stop]), time.monotonic()
            caller.start()
            try:
                with running(home, mcpsel, "console", "--no-open", "--listen", "0") as console:
                    measure(home, console, reloads, report)
            finally:
                stop.set()
                caller.join()
            report.row("calls that arrived meanwhile", (client.calls - CALLS) / (time.monotonic() - began), None, unit=" a second")
    report.finish()


if __name__ == "__main__":
    main()
