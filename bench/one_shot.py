#!/usr/bin/env python3
"""How long a one-shot run takes to send its first request when its servers are required, as a ratio to the same servers
going straight to the agent, in the same run.

    bench/one_shot.py BINARY [ROUNDS]

Needs `npm ci --prefix tests/tools`.
"""

import json
import statistics
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import TOOLS, Report, go_offline, scratch_home
from model import Model

LOCAL = ["memory", "filesystem", "everything"]


class Remote(BaseHTTPRequestHandler):
    """An MCP server with one tool."""

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "web", "version": "1"}},
                   "tools/list": {"tools": [{"name": "search", "inputSchema": {"type": "object"}}]}}
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}).encode() if "id" in message else b""
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def main(binary: str, rounds: int) -> None:
    report, model = Report(), Model()
    remote = ThreadingHTTPServer(("127.0.0.1", 0), Remote)
    threading.Thread(target=remote.serve_forever, daemon=True).start()
    local = {name: {"command": f"mcp-server-{name}", "args": ["."] if name == "filesystem" else []} for name in LOCAL}
    web = {"web": {"type": "http", "url": f"http://127.0.0.1:{remote.server_port}/mcp"}}
    cases: list[tuple[str, dict[str, object]]] = [
        ("one local server", {"memory": local["memory"]}),
        ("one remote server", {**web}),
        ("three local servers and a remote one", {**local, **web}),
    ]
    with scratch_home(TOOLS) as home:
        env = home.env | model.variables_for_claude(home.root)

        def first_request(words: list[str]) -> tuple[float, int]:
            """When it came, and its size."""
            model.arrivals.clear()
            start = time.perf_counter()
            subprocess.run([binary, "run", "claude", *words, "-p", "hi"], env=env, cwd=home.project,
                           stdin=subprocess.DEVNULL, capture_output=True, check=False)
            arrived, size = model.arrivals[0]
            return arrived - start, size

        for case, servers in cases:
            home.write(".mcp-master.json", {"mcpServers": servers})
            # The servers of `++all` are not required, so the agent runs them itself.
            ways = [["++all"], [f"+{name}" for name in servers]]
            if len({first_request(words)[1] for words in ways}) != 1:
                raise SystemExit(f"with {case}, the model does not get the same request both ways")
            times: list[list[float]] = [[], []]
            for turn in range(rounds):
                for way in (turn % 2, 1 - turn % 2):
                    times[way].append(first_request(ways[way])[0])
            direct, required = map(statistics.median, times)
            report.row(f"First request of `claude -p`, {case}", required / direct, 1.05,
                       f"{required * 1000:.0f} ms against {direct * 1000:.0f} ms")
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    go_offline()
    main(str(Path(sys.argv[1]).resolve()), int(sys.argv[2]) if sys.argv[2:] else 20)
