#!/usr/bin/env python3
"""The official conformance suite's server scenarios, directly and through `serve --flat --listen`.

    bench/conformance.py BINARY COMMAND...

COMMAND starts a server that has the suite's fixed tools, on Streamable HTTP at /mcp on $PORT. It fails if
a scenario passes directly and not through mcpsel. Needs `npm ci --prefix tests/tools`.
"""

import json
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from common import TOOLS, Home, go_offline, scratch_home

REVISIONS = ["2025-11-25", "2026-07-28"]
SERVER, SWITCHBOARD, DOORMAN = 3001, 3002, 3003


def add_token(token: str) -> None:
    """The suite cannot send a bearer token, so this puts one into each request and changes nothing else."""
    def copy(source: socket.socket, sink: socket.socket, change: Callable[[bytes], bytes]) -> None:
        try:
            while chunk := source.recv(1 << 16):
                sink.sendall(change(chunk))
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            sink.close()

    header = f" HTTP/1.1\r\nAuthorization: Bearer {token}\r\n".encode()
    listener = socket.create_server(("127.0.0.1", DOORMAN))
    while True:
        client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", SWITCHBOARD))
        threading.Thread(target=copy, args=(client, server, lambda data: data.replace(b" HTTP/1.1\r\n", header)), daemon=True).start()
        threading.Thread(target=copy, args=(server, client, bytes), daemon=True).start()


def wait_for(port: int) -> None:
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise SystemExit(f"nothing listens on {port}")


def suite(home: Home, port: int, revision: str) -> dict[str, list[str]]:
    """Each scenario, with what failed in it."""
    out = home.root / f"results-{port}-{revision}"
    subprocess.run(["conformance", "server", "--url", f"http://localhost:{port}/mcp", "--requirements", revision, "-o", out],
                   env=home.env, cwd=home.project, capture_output=True, check=False)
    failures = {}
    for file in out.glob("*/checks.json"):
        scenario = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name)
        failures[scenario] = [f"{check['id']}: {check.get('errorMessage', '')}" for check in json.loads(file.read_text()) if check["status"] == "FAILURE"]
    return failures


def main(binary: str, command: list[str]) -> None:
    with scratch_home(TOOLS) as home:
        home.write(".mcp-master.json", {"mcpServers": {"server": {"type": "http", "url": f"http://localhost:{SERVER}/mcp"}}})
        processes = [subprocess.Popen(argv, env=home.env | {"PORT": str(SERVER)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                     for argv in (command, [binary, "serve", "--flat", "--listen", str(SWITCHBOARD)])]
        try:
            wait_for(SERVER)
            wait_for(SWITCHBOARD)
            token = (home.root / ".local/state/mcpsel/token").read_text().strip()
            threading.Thread(target=add_token, args=(token,), daemon=True).start()
            lost = 0
            for revision in REVISIONS:
                direct, through = suite(home, SERVER, revision), suite(home, DOORMAN, revision)
                passed = [sum(not failed for failed in results.values()) for results in (direct, through)]
                print(f"{revision}: {len(direct)} scenarios, {passed[0]} pass directly, {passed[1]} through mcpsel")
                for scenario in sorted(name for name, failed in direct.items() if not failed):
                    for failure in through.get(scenario, ["it did not run"]):
                        print(f"  {scenario}: {failure}")
                        lost += 1
                lost += passed[0] == 0
        finally:
            for process in processes:
                process.terminate()
    sys.exit(lost > 0)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    go_offline()
    main(str(Path(sys.argv[1]).resolve()), sys.argv[2:])
