#!/usr/bin/env python3
"""Times `mcpsel ps` over 20 sessions of 10 servers against `ps -e`, in one run.

Usage: bench/watch.py MCPSEL FIXTURE, where FIXTURE is the built example `fixture`.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import Home, Report, scratch_home

SESSIONS, SERVERS, ROUNDS = 20, 10, 30

# An agent that opens each of its servers, says so, and waits for the end of its input.
AGENT = f"""#!{sys.executable}
import json, subprocess, sys
config = next(arg for arg in sys.argv if arg.startswith("--mcp-config=")).split("=", 1)[1]
hello = {{"protocolVersion": "2025-06-18", "capabilities": {{}}, "clientInfo": {{"name": "bench", "version": "1"}}}}
messages = [{{"id": 1, "method": "initialize", "params": hello}}, {{"method": "notifications/initialized"}},
            {{"id": 2, "method": "tools/call", "params": {{"name": "pid"}}}}]
servers = []
for entry in json.load(open(config))["mcpServers"].values():
    server = subprocess.Popen([entry["command"], *entry["args"]], stdin=-1, stdout=-1, text=True)
    servers.append(server)
    for message in messages:
        print(json.dumps({{"jsonrpc": "2.0", **message}}), file=server.stdin, flush=True)
        while "id" in message and json.loads(server.stdout.readline()).get("id") != message["id"]:
            pass
print("ready", flush=True)
sys.stdin.read()
"""


def seconds(home: Home, *argv: str | Path) -> float:
    start = time.perf_counter()
    home.run(*argv)
    return time.perf_counter() - start


def measure(home: Home, mcpsel: Path, words: list[str]) -> tuple[float, float]:
    """The median times of `mcpsel ps` and of `ps -e`, while the sessions run."""
    agents: list[subprocess.Popen[str]] = []
    try:
        for _ in range(SESSIONS):
            agents.append(subprocess.Popen([str(mcpsel), "run", "claude", *words], env=home.env, cwd=home.project,
                                           stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            assert agents[-1].stdout and agents[-1].stdout.readline() == "ready\n"
        sessions = json.loads(home.run(mcpsel, "ps", "--json"))["sessions"]
        running = [server for session in sessions for server in session["servers"] if server["state"] == "running"]
        assert len(running) == SESSIONS * SERVERS, f"ps found {len(running)} running servers"
        rounds = [(seconds(home, mcpsel, "ps"), seconds(home, "ps", "-e")) for _ in range(ROUNDS)]
        return statistics.median(ours for ours, _ in rounds), statistics.median(theirs for _, theirs in rounds)
    finally:
        for agent in agents:
            agent.communicate()


def main() -> None:
    mcpsel, fixture = (Path(arg).resolve() for arg in sys.argv[1:3])
    report = Report()
    with scratch_home() as home:
        home.write("bin/claude", AGENT).chmod(0o755)
        servers = {f"s{n}": {"command": str(fixture), "args": [f"s{n}"]} for n in range(SERVERS)}
        home.write(".mcp-master.json", {"mcpServers": servers})
        for route, words in [("direct", ["++all"]), ("lazy", ["++all", "++lazy"])]:
            ours, theirs = measure(home, mcpsel, words)
            report.row(f"`ps` with {SESSIONS} sessions of {SERVERS} {route} servers ÷ `ps -e`", ours / theirs, 3,
                       f"{ours * 1000:.1f} ms and {theirs * 1000:.1f} ms")
    report.finish()


if __name__ == "__main__":
    main()
