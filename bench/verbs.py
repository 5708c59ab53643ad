#!/usr/bin/env python3
"""Each verb at 50, 500 and 5,000 servers. It fails if time or memory grows faster than the input.

    bench/verbs.py BINARY [WORD…]

With words, it runs only the cases that contain one of them. The agents are `true`, the servers are `sed`, and the
registry is on loopback. Time is processor time, which other work on the machine disturbs least. Needs GNU time.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

from common import Home, Report, scratch_home

SIZES = [50, 500, 5000]
RUNS = 3
AGENTS = ["claude", "codex", "copilot", "opencode", "qwen"]
MASTER = ".mcp-master.json"

# Ten times the input may cost this many times as much. Linear is 10 and quadratic is 100; the rest is room for noise
# and for the processor's caches, which hold a small input and not a large one.
TIME_GROWTH = 15
MEMORY_GROWTH = 10

# One result that answers the handshake, the list of tools and a call alike.
RESULT = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "sed", "version": "1"},
          "tools": [{"name": "echo", "inputSchema": {"type": "object"}}], "content": [{"type": "text", "text": "ok"}]}
SERVER = f's/.*"id":\\([^,}}]*\\).*/{{"jsonrpc":"2.0","id":\\1,"result":{json.dumps(RESULT)}}}/p\n'

HANDSHAKE = "".join(json.dumps(message) + "\n" for message in [
    {"jsonrpc": "2.0", "id": 1, "method": "initialize",
     "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}},
    {"jsonrpc": "2.0", "method": "notifications/initialized"},
    {"jsonrpc": "2.0", "id": 2, "method": "tools/list"}])


def servers(home: Home, count: int, prefix: str = "s") -> dict[str, object]:
    return {f"{prefix}{n}": {"command": "sed", "args": ["-unf", str(home.root / "server.sed")],
                             "env": {"API_TOKEN": f"token-{n:032}"}, "description": f"Server number {n}"}
            for n in range(count)}


def with_groups(entries: dict[str, object]) -> dict[str, object]:
    """One group of them all, and one small group for every ten servers. Each group has the first server."""
    names = list(entries)
    small = {f"g{at}": [names[0], *names[at + 1:at + 10]] for at in range(0, len(names), 10)}
    return {"mcpServers": entries, "groups": {"every": names} | small}


def in_master(home: Home, count: int) -> None:
    remote = {"web": {"url": "http://127.0.0.1/mcp", "disabled": True}}
    home.write(MASTER, with_groups(servers(home, count - 1) | remote)).chmod(0o600)


def in_clients(home: Home, count: int) -> None:
    home.write(".claude.json", {"mcpServers": servers(home, count)})
    home.write(".cursor/mcp.json", {"mcpServers": servers(home, count)})


def in_team(home: Home, count: int) -> None:
    home.write("project/.mcpsel.json", with_groups(servers(home, count)))


def in_log(home: Home, count: int) -> None:
    call = {"time": "2026-01-01T00:00:00.000Z", "tool": "echo", "durationMs": 1, "bytes": 9, "outcome": "ok"}
    home.write(".local/state/mcpsel/log/calls.jsonl",
               "".join(json.dumps(call | {"server": f"s{n}"}) + "\n" for n in range(count)))


@dataclass
class Case:
    """`{all}` stands for every server's name, and `{selectors}` for the same with a `+` before each."""

    words: str
    arrange: Callable[[Home, int], None] = in_master
    before: str = ""
    stdin: str = ""
    status: int = 0

    @property
    def title(self) -> str:
        places: dict[object, str] = {in_clients: ", in two clients' files", in_team: ", in a team's file"}
        return f"`{self.words}`{places.get(self.arrange, '')}"


CASES = [
    *(Case(f"run {agent} +s1 +s2") for agent in AGENTS),
    Case("run claude ++all"), Case("run claude ++all ++lazy"), Case("run claude ++all ++dry"),
    Case("run claude {selectors}"), Case("run claude ++last", before="run claude ++all"),
    Case("run claude +typo", status=2), Case("run claude ++all", in_clients),
    Case("run claude +every", in_team, before="trust --yes"),
    Case("list"), Case("list --json"), Case("list s1"), Case("list every"), Case("list", in_clients),
    Case("complete claude +s"), Case("use +every"), Case("init zsh"),
    Case("add new -- sed"), Case("add s1 --force -- sed"), Case("add --project new -- sed", in_team),
    Case("add -", lambda home, count: None, stdin="{json}"),
    Case("search server"), Case("add new --from org.test/server-1 --yes"),
    Case("edit"), Case("rename s0 first"), Case("remove s0"), Case("remove {all}"),
    Case("group new {selectors}"), Case("group every +every +-s1"), Case("group every +s1"),
    Case("group g10 {selectors}"),
    Case("import", in_clients), Case("export claude"), Case("export codex"), Case("export goose"),
    Case("trust --yes", in_team),
    Case("doctor", status=1), Case("doctor", in_clients, status=1), Case("doctor --fix", status=1),
    Case("test"), Case("tools s1"), Case("call s1 echo"), Case("login web --forget"),
    Case("pin"), Case("ps"), Case("serve", stdin=HANDSHAKE), Case("log", in_log),
]


@contextmanager
def registry(count: int) -> Iterator[str]:
    """The address of a registry with this many servers."""

    def listing(n: int) -> object:
        package = {"registryType": "npm", "identifier": f"server-{n}", "version": "1.0.0", "transport": {"type": "stdio"}}
        return {"server": {"name": f"org.test/server-{n}", "version": "1.0.0", "description": "A server", "packages": [package]}}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            start = int(parse_qs(urlparse(self.path).query).get("cursor", ["0"])[0])
            end = min(start + 100, count)
            page = {"servers": [listing(n) for n in range(start, end)], "metadata": {"nextCursor": str(end) if end < count else ""}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(listing(1) if "/versions/" in self.path else page).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def measure(binary: str, case: Case, count: int) -> tuple[float, float]:
    """Seconds and megabytes of one run in a new home."""
    with scratch_home() as home, registry(count) as address:
        for agent in AGENTS:
            (home.root / "bin" / agent).symlink_to(shutil.which("true") or "/usr/bin/true")
        home.env |= {"MCPSEL_REGISTRY": address, "EDITOR": "echo '// edited' >>", "SHELL": "/bin/bash"}
        home.write("server.sed", SERVER)
        case.arrange(home, count)
        if case.before:
            home.run(binary, *shlex.split(case.before))
        names = [f"s{n}" for n in range(count - 1)]
        words = case.words.format(all=" ".join(names), selectors=" ".join(f"+{name}" for name in names)).split()
        stdin = home.write("stdin", case.stdin.replace("{json}", json.dumps(servers(home, count))))
        peak, output = home.root / "peak", home.root / "output"
        # A process that Python starts itself would have Python's memory as its peak.
        command = [shutil.which("gtime") or "/usr/bin/time", "-qf", "%M", "-o", str(peak), binary, *words]
        with stdin.open() as given, output.open("w") as printed:
            process = subprocess.Popen(command, env=home.env, cwd=home.project, stdin=given, stdout=printed, stderr=printed)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != case.status:
            raise SystemExit(f"{case.title} exited {process.returncode} at {count} servers:\n{output.read_text()[-2000:]}")
        return usage.ru_utime + usage.ru_stime, int(peak.read_text()) / 1000


def growth(values: list[float]) -> float:
    return max(larger / smaller for smaller, larger in zip(values, values[1:]))


def main(binary: str, wanted: list[str]) -> None:
    report = Report()
    for case in CASES:
        if wanted and not any(word in case.title for word in wanted):
            continue
        runs = [[measure(binary, case, count) for _ in range(RUNS)] for count in SIZES]
        times = [min(seconds for seconds, _ in of_size) for of_size in runs]
        peaks = [min(megabytes for _, megabytes in of_size) for of_size in runs]
        report.row(f"{case.title}: time", growth(times), TIME_GROWTH, " / ".join(f"{time * 1000:.0f}" for time in times) + " ms")
        report.row(f"{case.title}: memory", growth(peaks), MEMORY_GROWTH, " / ".join(f"{peak:.0f}" for peak in peaks) + " MB")
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(str(Path(sys.argv[1]).resolve()), sys.argv[2:])
