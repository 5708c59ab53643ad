#!/usr/bin/env python3
"""The engine's views, against the same real servers run directly, as ratios in one run.

    bench/proxy.py BINARY [MCP_COMPRESSOR]

MCP_COMPRESSOR is that program from PyPI, which is then measured beside the suite. Needs Linux,
`npm ci --prefix tests/tools`, and the right to make a network namespace: it runs the real Claude Code, with
no network but a loopback mock of the model. PARTS="calls memory" runs only those parts.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import TOOLS, Home, Report, go_offline, scratch_home
from model import Model
from servers import SERVERS, Client, Json, launched, medians, memory_mb, write_master

ECHO: Json = {"name": "echo", "arguments": {"message": "hi"}}
SESSIONS = 6
# Longer than a listed server or an unused host stays.
TIME_TO_STOP = 7


def new_worktree(home: Home) -> Path:
    folder = home.root / f"worktree-{len(list(home.root.glob('worktree-*')))}"
    home.run("git", "worktree", "add", "-q", "--detach", folder)
    return folder


def first_request(home: Home, binary: str, report: Report) -> None:
    model = Model()
    env, arrivals = home.env | model.variables_for_claude(home.root), model.arrivals

    def launch(*words: str, folder: Path | None = None) -> float:
        """Every launch is in a worktree that has never been used, unless a folder is given."""
        folder = folder or new_worktree(home)
        arrivals.clear()
        start = time.perf_counter()
        subprocess.run([binary, "run", "claude", *words, "-p", "hi"], env=env, cwd=folder,
                       stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return arrivals[0][0] - start

    def request_size(*words: str) -> int:
        launch(*words, folder=home.project)
        return arrivals[0][1]

    launch("++none")
    cold = launch("++all", "++lazy", folder=home.project)
    none, lazy, more, direct = medians([partial(launch, *words.split()) for words in ("++none", "++all ++lazy", "++more", "++all")], 25)
    for label, taken, target in (("five lazy servers, new worktree", lazy, 1.15), ("the same five under `++more`", more, None),
                                 ("the same five, not lazy", direct, None), ("lazy with an empty cache (one sample)", cold, None)):
        report.row(f"Claude's first request, {label}", taken / none, target, f"{taken * 1000:.0f} ms against {none * 1000:.0f} ms with none")
    bare = request_size("++none")
    report.row("What `++more` adds to that request", request_size("++more") - bare, 1800,
               f"`++all` adds {request_size('++all') - bare} bytes", " bytes")


def memory_of_sessions(home: Home, binary: str, *words: str) -> float:
    """Six sessions that each have the five servers, and call one."""
    clients: list[Client] = []
    for _ in range(SESSIONS):
        session = {name: Client(home, argv) for name, argv in launched(home, binary, "++all", *words).items()}
        for client in session.values():
            client.open()
        session["everything"].request("tools/call", ECHO)
        clients += session.values()
    time.sleep(TIME_TO_STOP)
    megabytes = memory_mb(home)
    for client in clients:
        client.close()
    return megabytes


def memory(home: Home, binary: str, report: Report) -> None:
    direct, lazy = memory_of_sessions(home, binary), memory_of_sessions(home, binary, "++lazy")
    write_master(home, share="project")
    shared = memory_of_sessions(home, binary)
    for label, taken, target in (("lazy", lazy, 0.22), ("shared", shared, 0.1)):
        report.row(f"Memory of six sessions that each use one server, {label}", taken / direct, target, f"{taken:.0f} MB against {direct:.0f} MB")


def joining(home: Home, binary: str, report: Report) -> None:
    def first_call(argv: list[str]) -> float:
        start, client = time.perf_counter(), Client(home, argv)
        client.open()
        client.request("tools/call", ECHO)
        taken = time.perf_counter() - start
        client.close()
        return taken

    write_master(home, share="project")
    relay = launched(home, binary, "+everything")["everything"]
    holder = Client(home, relay)
    holder.open()
    holder.request("tools/call", ECHO)
    cold, shared = medians([partial(first_call, SERVERS["everything"]), partial(first_call, relay)], 15)
    report.row("First call to a shared server that is running", shared / cold, 0.05, f"{shared * 1000:.1f} ms against a cold start's {cold * 1000:.0f} ms")
    holder.close()


def calls(home: Home, binary: str, report: Report, peer: str | None) -> None:
    # The server sends the text twice: as content, and as structured content.
    big = home.write("project/big.txt", "a line of an ordinary text file, with a \"quote\"\n" * 49_000)
    for label, name, plain, runs, targets in [
        ("A small call", "everything", ECHO, 200, (1.55, 1.55, 2.2, None, None)),
        ("A 5 MB result", "filesystem", {"name": "read_text_file", "arguments": {"path": str(big)}}, 3, (1.15, 1.17, None, None, None)),
    ]:
        write_master(home, share="project")
        shared = Client(home, launched(home, binary, f"+{name}")[name])
        write_master(home)
        ways: list[tuple[str, Client, Json]] = [
            ("direct", Client(home, SERVERS[name]), plain),
            ("passthrough", Client(home, launched(home, binary, f"+{name}", "++lazy")[name]), plain),
            ("suite", Client(home, [binary, "serve"]), {"name": name, "arguments": {"tool": plain["name"], "arguments": plain["arguments"]}}),
            ("shared", shared, plain),
            # No program in between can cost less than one that only copies bytes.
            ("`cat` each way", Client(home, ["sh", "-c", 'cat | "$@" | cat', "sh", *SERVERS[name]]), plain),
        ]
        if peer:
            wrapped = {"tool_name": plain["name"], "tool_input": plain["arguments"]}
            ways.append(("mcp-compressor", Client(home, [peer, "-n", "peer", "--", *SERVERS[name]]), {"name": "peer_invoke_tool", "arguments": wrapped}))
        clients = [client for _, client, _ in ways]
        actions: list[Callable[[], object]] = []
        for _, client, params in ways:
            client.open()
            actions.append(partial(client.request, "tools/call", params))
        medians(actions, 10, runs)
        direct, *others = medians(actions, 20, runs)
        for (way, _, _), taken, target in zip(ways[1:], others, targets, strict=False):
            report.row(f"{label}, {way}", taken / direct, target, f"{taken * 1000:.2f} ms against {direct * 1000:.2f} ms")
        before = clients[1].cpu_ns()
        time.sleep(2)
        report.row(f"{label}, then the idle entry's private memory", clients[1].private_mb(), 1,
                   f"{(clients[1].cpu_ns() - before) / 1e6:.2f} ms of CPU in 2 s", " MB")
        for client in clients:
            client.close()


def suite(home: Home, binary: str, report: Report) -> None:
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
    direct, served = medians([partial(ready, list(SERVERS.values())), partial(ready, [[binary, "serve"]])], 7)
    report.row("`serve` is ready", 100 * served / direct, 2, f"{served * 1000:.1f} ms against {direct * 1000:.0f} ms", "%")
    report.row("The tool list of `serve`", sizes[1], 1800, f"against {sizes[len(SERVERS)]} bytes", " bytes")


def main(binary: str, peer: str | None) -> None:
    report = Report()
    parts: dict[str, Callable[[Home, str, Report], None]] = {
        "first_request": first_request, "calls": partial(calls, peer=peer), "memory": memory, "joining": joining, "suite": suite}
    for name in os.environ.get("PARTS", " ".join(parts)).split():
        with scratch_home(TOOLS) as home:
            home.run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-q", "--allow-empty", "-m", "first")
            write_master(home)
            parts[name](home, binary, report)
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    go_offline()
    main(os.path.abspath(sys.argv[1]), os.path.abspath(sys.argv[2]) if len(sys.argv) == 3 else None)
