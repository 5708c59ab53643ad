#!/usr/bin/env python3
"""The official conformance suite's server scenarios, directly, through `serve --listen` and through a hub.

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
from functools import partial
from pathlib import Path

from common import TOOLS, Home, go_offline, scratch_home

REVISIONS = ["2025-11-25", "2026-07-28"]
SERVER, SWITCHBOARD, HUB, TUNNEL = 3001, 3002, 3003, 3004
# The suite reaches each listener at its port plus this.
WITH_TOKEN = 100
ROUTES = {"through mcpsel": (SWITCHBOARD, "/mcp"), "through a tunnel": (HUB, "/mcp/server@far")}


def add_token(port: int, token: str) -> None:
    """The suite cannot send a bearer token, so this puts one into each request and changes nothing else."""
    def copy(source: socket.socket, sink: socket.socket, change: Callable[[bytes], bytes]) -> None:
        try:
            while chunk := source.recv(1 << 16):
                sink.sendall(change(chunk))
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            sink.close()

    header = f" HTTP/1.1\r\nAuthorization: Bearer {token}\r\n".encode()
    listener = socket.create_server(("127.0.0.1", port + WITH_TOKEN))
    while True:
        client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        threading.Thread(target=copy, args=(client, server, lambda data: data.replace(b" HTTP/1.1\r\n", header)), daemon=True).start()
        threading.Thread(target=copy, args=(server, client, bytes), daemon=True).start()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(what: str, is_there: Callable[[], bool]) -> None:
    for _ in range(300):
        if is_there():
            return
        time.sleep(0.1)
    raise SystemExit(f"gave up waiting for {what}")


def required(revision: str) -> set[str]:
    """The server scenarios that the suite scores for this revision."""
    text = (TOOLS.parent / f"@modelcontextprotocol/conformance/requirements/{revision}.yaml").read_text()
    return set(re.findall(r"- (\S+)", text.split("\nserver:\n")[1].split("\n\n")[0]))


def run_suite(home: Home, port: int, path: str, revision: str) -> dict[str, list[str]]:
    """Each scenario, with what failed in it."""
    out = home.root / f"results-{port}-{revision}"
    url = f"http://localhost:{port}{path}"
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
    direct = run_suite(home, SERVER, "/mcp", revision)
    passing = {name for name, failed in direct.items() if not failed}
    runs = [("directly", direct, required(revision))]
    runs += [(route, run_suite(home, port + WITH_TOKEN, path, revision), passing) for route, (port, path) in ROUTES.items()]
    counts = ", ".join(f"{sum(not failed for failed in results.values())} {route}" for route, results, _ in runs)
    print(f"{revision}: of {len(direct)} scenarios, these pass: {counts}")
    faults = [
        f"  {scenario}, {route}: {failure}"
        for route, results, expected in runs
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
        invite = home.write("invite", home.run(binary, "hub", "invite", "far", f"--at=127.0.0.1:{TUNNEL}"))
        commands = [
            command,
            [binary, "serve", "--flat", f"--listen={SWITCHBOARD}"],
            [binary, "hub", "start", "--flat", f"--listen={HUB}", f"--tunnel={TUNNEL}"],
            [binary, "hub", "join", "+server", f"--invite={invite}"],
        ]
        processes = [subprocess.Popen(argv, env=env, stdout=quiet, stderr=quiet) for argv in commands]
        try:
            for port in (SERVER, SWITCHBOARD, HUB):
                wait_until(f"a listener on {port}", partial(is_listening, port))
            wait_until("the machine", lambda: "online" in home.run(binary, "hub", "list"))
            token = (home.root / ".local/state/mcpsel/token").read_text().strip()
            for port, _ in ROUTES.values():
                threading.Thread(target=add_token, args=(port, token), daemon=True).start()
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
