#!/usr/bin/env python3
"""What `mcpsel optimize --yes` saves, with five real npx servers that only Claude's config defines.

    bench/optimize.py BINARY

Needs Linux, npm with its registry, `npm ci --prefix tests/tools`, and the right to make a network namespace. The
packages are fetched first. All else runs with no network but a loopback mock of the model, so npx asks no registry
and is faster than it is for a user. PARTS="launches memory starts" runs only those parts.
"""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import agents
from agents import Agent
from common import ROOT, TOOLS, Home, Report, go_offline, scratch_home
from model import Model
from pin import NETWORK_VARIABLES, NPM_SERVERS, commands, start
from proxy import memory_of_sessions, new_worktree
from servers import Client, launched, medians

SERVERS = {name: argv for name, argv in commands().items() if name in NPM_SERVERS}
# The folder with npm's cache, which the part that has a network hands to the part that has none.
PACKAGES = "BENCH_PACKAGES"

# A server that costs nothing: CASES gives each method its answer.
ANSWERS_AT_ONCE = r"""
while IFS= read -r line; do
    case $line in *'"id":'*) ;; *) continue ;; esac
    id=${line#*'"id":'} method=${line#*'"method":"'}
    case ${method%%'"'*} in
        CASES
        *) answer='"error":{"code":-32601,"message":"not found"}' ;;
    esac
    printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%[,\}]*}" "$answer"
done
"""


def write_servers(home: Home) -> None:
    home.write(".claude.json", {"mcpServers": {name: {"command": argv[0], "args": argv[1:]} for name, argv in SERVERS.items()}})
    home.write(".mcp-master.json", {"agents": {"show": {"command": "cat", "args": ["{config}"]}}})


def first_request(home: Home, binary: str, model: Model, agent: Agent, *words: str) -> float:
    """The seconds until the model is asked, in a worktree that has never been used."""
    folder = new_worktree(home)
    model.arrivals.clear()
    began = time.perf_counter()
    process = subprocess.Popen([binary, *words[:-1], "run", agent.name, *agent.prompt, words[-1]], env=home.env | agent.env, cwd=folder,
                               stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    while not model.arrivals and process.poll() is None:
        time.sleep(0.01)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    # A killed Gemini may leave this lock, for which its next launch would wait 13 s.
    shutil.rmtree(home.root / ".gemini/projects.json.lock", ignore_errors=True)
    assert model.arrivals, f"{agent.name} {words} did not ask the model"
    return model.arrivals[0][0] - began


def write_instant_servers(home: Home, binary: str) -> Path:
    """A master file of five entries that give Claude the real servers' answers, from a shell's builtins."""
    opening = json.loads((ROOT / "src/clients/claude/opening.json").read_text())["one-shot"][-1]["params"]
    entries = {}
    for name, argv in launched(home, binary, "++all").items():
        client = Client(home, argv)
        answers = {"initialize": client.request("initialize", opening)}
        client.send({"method": "notifications/initialized"})
        for kind in {"tools", "prompts", "resources"} & answers["initialize"]["capabilities"].keys():
            answers[f"{kind}/list"] = client.request(f"{kind}/list", {})
        client.close()
        cases = [f"{method}) answer='\"result\":'{shlex.quote(json.dumps(result))} ;;" for method, result in answers.items()]
        script = home.write(f"instant/{name}.sh", ANSWERS_AT_ONCE.replace("CASES", "\n".join(cases)))
        entries[name] = {"command": "/bin/sh", "args": [str(script)]}
    return home.write("instant.json", {"mcpServers": entries})


def launches(home: Home, binary: str, report: Report) -> None:
    model = Model()
    everyone = agents.set_up(home, model)
    home.run(binary, "setup", "gemini", "--yes")
    home.run(binary, "optimize", "--yes")
    cache, filled = home.root / ".cache/mcpsel/answers", home.root / "filled"
    shutil.copytree(cache, filled)
    for agent in everyone:
        launch = partial(first_request, home, binary, model, agent)

        def first_ever(launch: Callable[[str], float] = launch) -> float:
            """The cache is put back as `optimize` left it."""
            shutil.rmtree(cache)
            shutil.copytree(filled, cache)
            return launch("++all")

        launch("++none")
        is_claude = agent.name == "claude"
        none, first = medians([partial(launch, "++none"), first_ever], 7 if agent.name in ("claude", "codex") else 3)
        report.row(f"First request of {agent.name} ÷ no servers, at the first launch ever", first / none, 1.25 if is_claude else None,
                   f"{first * 1000:.0f} ms against {none * 1000:.0f} ms")
    launch = partial(first_request, home, binary, model, everyone[0])
    instant = partial(launch, "--config", str(write_instant_servers(home, binary)), "++all")
    sizes = [(action(), model.arrivals[0][1])[1] for action in (partial(launch, "++all"), instant)]
    assert abs(sizes[0] - sizes[1]) < 200, f"the entries that answer at once must give the same request: {sizes}"
    none, later, floor = medians([partial(launch, "++none"), partial(launch, "++all"), instant], 15)
    report.row("First request of claude ÷ no servers, later, in a new worktree", later / none, 1.15, f"{later * 1000:.0f} ms against {none * 1000:.0f} ms")
    report.row("The same with five entries that answer at once", floor / none, None, f"Claude itself needs {(floor - none) * 1000:.0f} ms for them")
    report.row("The optimized five ÷ those five", later / floor, None, f"mcpsel adds {(later - floor) * 1000:.0f} ms")


def memory(home: Home, binary: str, report: Report) -> None:
    before = memory_of_sessions(home, binary)
    for label, flags, target in (("", [], 0.15), (", all five shared", [f"--share={name}" for name in SERVERS], 0.06)):
        home.run(binary, "optimize", "--yes", *flags)
        after = memory_of_sessions(home, binary)
        report.row(f"Memory of six sessions that each use one server ÷ before{label}", after / before, target, f"{after:.0f} MB against {before:.0f} MB")


def starts(home: Home, binary: str, report: Report) -> None:
    home.run(binary, "optimize", "--yes")
    # Without the settings, the agent's entry is the pinned server itself.
    write_servers(home)
    pinned = launched(home, binary, "++all")
    assert all("start-pinned" in argv for argv in pinned.values()), pinned

    def total(servers: dict[str, list[str]]) -> float:
        return sum(start(home, argv)[0] for argv in servers.values())

    with_npx, with_pin = medians([partial(total, SERVERS), partial(total, pinned)], 3)
    report.row("A pinned server's start ÷ npx", with_pin / with_npx, 0.32,
               f"{with_pin * 1000 / len(SERVERS):.0f} ms against {with_npx * 1000 / len(SERVERS):.0f} ms, the mean of the five")


@contextlib.contextmanager
def home_with_servers(packages: str) -> Iterator[Home]:
    npx = shutil.which("npx") or sys.exit("npx is not on PATH")
    with scratch_home(TOOLS, Path(npx).parent) as home:
        home.env |= {name: value for name, value in os.environ.items() if name.lower().startswith(NETWORK_VARIABLES)}
        home.env |= {"npm_config_cache": packages, "npm_config_update_notifier": "false", "npm_config_audit": "false"}
        write_servers(home)
        yield home


def fetch_and_measure(binary: str) -> None:
    with tempfile.TemporaryDirectory() as packages, home_with_servers(packages) as home:
        home.run(binary, "test", "--timeout", "120")
        sys.exit(subprocess.run([sys.executable, *sys.argv], env=os.environ | {PACKAGES: packages}, check=False).returncode)


def measure(binary: str, packages: str) -> None:
    report = Report()
    parts: dict[str, Callable[[Home, str, Report], None]] = {"launches": launches, "memory": memory, "starts": starts}
    with home_with_servers(packages) as home:
        home.env["npm_config_offline"] = "true"
        home.run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-q", "--allow-empty", "-m", "first")
        for name in os.environ.get("PARTS", " ".join(parts)).split():
            parts[name](home, binary, report)
            home.run(binary, "optimize", "--undo")
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if PACKAGES not in os.environ:
        fetch_and_measure(os.path.abspath(sys.argv[1]))
    go_offline()
    measure(os.path.abspath(sys.argv[1]), os.environ[PACKAGES])
