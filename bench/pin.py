#!/usr/bin/env python3
"""Real servers' start and memory when pinned, each as a ratio to npx or uvx with a warm cache, in the same run.

    bench/pin.py BINARY [ROUNDS]

A start lasts until the tools are listed. Memory is the PSS of the server's whole process tree at that moment.
Needs Linux, npm, uv and the registries. npx asks its registry at every start, as it does for a user.
"""

import json
import os
import shutil
import statistics
import sys
import time
from pathlib import Path

from common import ROOT, Home, Report, scratch_home
from servers import Client, launched, memory_mb

NPM_SERVERS = {
    "everything": ["@modelcontextprotocol/server-everything"],
    "memory": ["@modelcontextprotocol/server-memory"],
    "filesystem": ["@modelcontextprotocol/server-filesystem", "."],
    "sequential-thinking": ["@modelcontextprotocol/server-sequential-thinking"],
    "playwright": ["@playwright/mcp"],
}
PYTHON_SERVERS = {"time": "mcp-server-time", "fetch": "mcp-server-fetch"}

# What npm and uv need to reach their registries from here.
NETWORK_VARIABLES = ("ssl_cert_", "node_extra_ca_certs", "http_proxy", "https_proxy", "no_proxy",
                     "npm_config_registry", "uv_default_index")


def commands() -> dict[str, list[str]]:
    versions = json.loads((ROOT / "tests/tools/package.json").read_text())["dependencies"]
    return {name: ["npx", "-y", f"{package}@{versions[package]}", *args] for name, (package, *args) in NPM_SERVERS.items()} \
        | {name: ["uvx", package] for name, package in PYTHON_SERVERS.items()}


def start(home: Home, argv: list[str]) -> tuple[float, float]:
    """The seconds until the tools are listed, and the megabytes then in use."""
    began = time.perf_counter()
    client = Client(home, argv)
    assert client.open()["tools"], argv
    measured = time.perf_counter() - began, memory_mb(home)
    client.close()
    return measured


def compare(home: Home, report: Report, name: str, written: list[str], pinned: list[str], rounds: int) -> None:
    # The first round fills the runner's cache.
    samples = [(*start(home, written), *start(home, pinned)) for _ in range(rounds + 1)][1:]
    seconds, megabytes, pinned_seconds, pinned_megabytes = map(statistics.median, zip(*samples))
    report.row(f"Start of {name}, pinned ÷ {written[0]}", pinned_seconds / seconds, 0.5,
               f"{pinned_seconds * 1000:.0f} ms against {seconds * 1000:.0f} ms")
    report.row(f"Memory of {name}, pinned ÷ {written[0]}", pinned_megabytes / megabytes, 0.7,
               f"{pinned_megabytes:.0f} MB against {megabytes:.0f} MB")


def main(binary: str, rounds: int) -> None:
    programs = [shutil.which(name) or sys.exit(f"{name} is not on PATH") for name in ("node", "npx", "uvx")]
    with scratch_home(*(Path(program).parent for program in programs)) as home:
        home.env |= {name: value for name, value in os.environ.items() if name.lower().startswith(NETWORK_VARIABLES)}
        servers = commands()
        home.write(".mcp-master.json", {
            "mcpServers": {name: {"command": argv[0], "args": argv[1:]} for name, argv in servers.items()},
            "agents": {"show": {"command": "cat", "args": ["{config}"]}}})
        print(home.run(binary, "pin"))
        pinned = launched(home, binary, "++all")
        report = Report()
        for name, written in servers.items():
            assert pinned[name] != written, f"{name} is not pinned"
            compare(home, report, name, written, pinned[name], rounds)
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 9)
