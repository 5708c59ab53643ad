#!/usr/bin/env python3
"""Real servers' start, call, processes and memory in the sandbox and under srt, against the unconfined ones.

    bench/sandbox.py BINARY SRT [ROUNDS]

SRT is the `srt` program of npm's @anthropic-ai/sandbox-runtime, which needs bwrap, socat and rg on PATH.
A start lasts until the tools are listed. Needs Linux and `npm ci --prefix tests/tools`.
"""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import TOOLS, Home, Report, go_offline, scratch_home
from servers import SERVERS, Client, Json, launched, medians, write_master

CALLS: dict[str, Json] = {
    "everything": {"name": "echo", "arguments": {"message": "hello"}},
    "memory": {"name": "read_graph", "arguments": {}},
    "filesystem": {"name": "read_text_file", "arguments": {"path": "note"}},
}
CALLS_IN_A_ROUND = 50
TARGET = 1.05


def start(home: Home, argv: list[str]) -> float:
    began = time.perf_counter()
    client = Client(home, argv)
    assert client.open()["tools"], argv
    seconds = time.perf_counter() - began
    client.close()
    return seconds


def tree(pid: int) -> list[int]:
    children = (int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split())
    return [pid, *(below for child in children for below in tree(child))]


def megabytes(pids: list[int]) -> float:
    """Their anonymous memory, which the three copies that run side by side cannot share."""
    total = 0
    for pid in pids:
        with contextlib.suppress(IndexError):
            total += int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])
    return total / 1024


def compare(home: Home, report: Report, name: str, ways: list[list[str]], rounds: int) -> None:
    """`ways` are the commands that start the server unconfined, sandboxed and under srt."""
    clients = [Client(home, argv) for argv in ways]
    for client in clients:
        client.open()
    assert "Seccomp:\t2" in Path(f"/proc/{clients[1].process.pid}/status").read_text(), "it is not confined"
    trees = [tree(client.process.pid) for client in clients]
    sizes = [megabytes(pids) for pids in trees]
    # A call takes a fraction of a millisecond, so the cores that a server's threads happen to be on would decide it.
    cores = os.sched_getaffinity(0)
    for thread in [0, *(int(task.name) for pids in trees for pid in pids for task in Path(f"/proc/{pid}/task").glob("*"))]:
        os.sched_setaffinity(thread, {min(cores)})
    calls = medians([partial(client.request, "tools/call", CALLS[name]) for client in clients], rounds * 4, CALLS_IN_A_ROUND)
    os.sched_setaffinity(0, cores)
    for client in clients:
        client.close()
    # srt has its own rounds, so that the end of its helpers and namespaces cannot slow the unconfined start after it.
    starters: list[Callable[[], object]] = [partial(start, home, argv) for argv in ways]
    starts = medians(starters[:2], rounds * 3) + medians(starters[2:], rounds)
    for what, (plain, sandboxed, peer) in [("Start of", starts), ("Call to", calls)]:
        report.row(f"{what} {name}, sandboxed ÷ unconfined", sandboxed / plain, TARGET,
                   f"{sandboxed * 1000:.3g} ms against {plain * 1000:.3g} ms; srt {peer / plain:.2f}×")
    report.row(f"Extra processes for {name}", len(trees[1]) - len(trees[0]), 0, f"srt {len(trees[2]) - len(trees[0])}", unit="")
    report.row(f"Extra memory for {name}", sizes[1] - sizes[0], None, f"srt {sizes[2] - sizes[0]:.0f} MB", unit=" MB")


def main(binary: str, srt: str, rounds: int) -> None:
    with scratch_home(TOOLS) as home:
        for name in ["bwrap", "socat", "rg"]:
            (home.root / "bin" / name).symlink_to(shutil.which(name) or sys.exit(f"srt needs `{name}` on PATH"))
        home.write("project/note", "text")
        write_master(home, sandbox={"write": ["${workspaceFolder}"]})
        sandboxed = launched(home, binary, "++all")
        settings = home.write("srt.json", {
            "network": {"allowedDomains": [], "deniedDomains": []},
            "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": []}})
        report = Report()
        for name in CALLS:
            plain = SERVERS[name]
            compare(home, report, name, [plain, sandboxed[name], [srt, "--settings", str(settings), *plain]], rounds)
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    go_offline()
    main(os.path.abspath(sys.argv[1]), os.path.abspath(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) == 4 else 15)
