#!/usr/bin/env python3
"""The official conformance suite's server scenarios, directly and through `serve --flat --listen`.

    bench/conformance.py BINARY [COMMAND...]

It fails if a scenario passes directly and not through mcpsel, or if one that a revision requires fails even
directly. COMMAND starts a server that has the suite's fixtures, on Streamable HTTP at /mcp on $PORT; the
default is bench/conformance_server.py. Needs `npm ci --prefix tests/tools`.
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
SERVER, SWITCHBOARD, TOKEN_PROXY = 3001, 3002, 3003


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
    listener = socket.create_server(("127.0.0.1", TOKEN_PROXY))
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


def required(revision: str) -> set[str]:
    """The server scenarios that the suite scores for this revision."""
    text = (TOOLS.parent / f"@modelcontextprotocol/conformance/requirements/{revision}.yaml").read_text()
    return set(re.findall(r"- (\S+)", text.split("\nserver:\n")[1].split("\n\n")[0]))


def run_suite(home: Home, port: int, revision: str) -> dict[str, list[str]]:
    """Each scenario, with what failed in it."""
    out = home.root / f"results-{port}-{revision}"
    url = f"http://localhost:{port}/mcp"
    command = ["conformance", "server", "--url", url, "--requirements", revision, "-o", str(out)]
    subprocess.run(command, env=home.env, cwd=home.project, capture_output=True, check=False, timeout=600)
    failures = {}
    for file in out.glob("*/checks.json"):
        scenario = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name)
        failed = [check for check in json.loads(file.read_text()) if check["status"] == "FAILURE"]
        failures[scenario] = [f"{check['id']}: {check.get('errorMessage', '')}" for check in failed]
    return failures


def compare(home: Home, revision: str) -> bool:
    """Prints the counts and each fault, and returns whether there was none."""
    direct, through = run_suite(home, SERVER, revision), run_suite(home, TOKEN_PROXY, revision)
    passed = [sum(not failed for failed in results.values()) for results in (direct, through)]
    print(f"{revision}: {len(direct)} scenarios, {passed[0]} pass directly, {passed[1]} through mcpsel")
    passing = {name for name, failed in direct.items() if not failed}
    faults = [
        f"  {scenario}, {route}: {failure}"
        for route, results, expected in [("directly", direct, required(revision)), ("through mcpsel", through, passing)]
        for scenario in sorted(expected)
        for failure in results.get(scenario, ["it did not run"])
    ]
    print(*faults, sep="\n", end="\n" if faults else "")
    return not faults


def main(binary: str, command: list[str]) -> None:
    with scratch_home(TOOLS) as home:
        entry = {"type": "http", "url": f"http://localhost:{SERVER}/mcp"}
        home.write(".mcp-master.json", {"mcpServers": {"server": entry}})
        env, quiet = home.env | {"PORT": str(SERVER)}, subprocess.DEVNULL
        commands = [command, [binary, "serve", "--flat", "--listen", str(SWITCHBOARD)]]
        processes = [subprocess.Popen(argv, env=env, stdout=quiet, stderr=quiet) for argv in commands]
        try:
            wait_for(SERVER)
            wait_for(SWITCHBOARD)
            token = (home.root / ".local/state/mcpsel/token").read_text().strip()
            threading.Thread(target=add_token, args=(token,), daemon=True).start()
            outcomes = [compare(home, revision) for revision in REVISIONS]
        finally:
            for process in processes:
                process.terminate()
                process.wait()
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    go_offline()
    own_server = [sys.executable, "-B", str(Path(__file__).resolve().with_name("conformance_server.py"))]
    main(str(Path(sys.argv[1]).resolve()), sys.argv[2:] or own_server)
