#!/usr/bin/env python3
"""The launch, the listing and completion, each as a ratio to `env AGENT` in the same run.

    bench/launch.py STATIC_BINARY PLAIN_BINARY

The agent is `true`. Needs hyperfine, jq for the comparison, and `npm ci --prefix tests/tools` to set Gemini up.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import statistics
import sys
from datetime import UTC, datetime
from pathlib import Path

from common import TOOLS, Home, Report, go_offline, scratch_home

AGENTS = ["claude", "codex", "copilot", "opencode", "qwen", "kilo", "pi", "gemini"]

JQ_FUNCTION = """names=$(printf '%s\\n' s1 s2 s3 | jq -R . | jq -s .)
config=$(jq -c --argjson names "$names" \\
    '{mcpServers: (.mcpServers | with_entries(select(.key as $k | $names | index($k))))}' ~/.mcp-master.json)
exec claude --mcp-config "$config" --strict-mcp-config
"""


def servers(count: int, prefix: str = "s") -> dict[str, object]:
    def entry(n: int) -> object:
        if n % 3 == 0:
            return {"type": "http", "url": f"https://mcp{n}.example.com/mcp",
                    "headers": {"Authorization": f"Bearer {'t' * 32}"}}
        return {"command": "cat", "args": ["-y", f"@example/server-{n}"],
                "env": {"API_TOKEN": "t" * 32}, "description": f"Server number {n}"}
    return {f"{prefix}{n}": entry(n) for n in range(count)}


def claude_state(home: Home, size: int) -> None:
    """Projects with history and switched-off servers, as a `.claude.json` that has been in use has."""
    project = {"allowedTools": [], "disabledMcpServers": ["unused"], "mcpServers": {}, "hasTrustDialogAccepted": True,
               "history": [{"display": f"prompt {n}: fix the \"failing\" test in src/", "pastedContents": {}} for n in range(25)]}
    count = size // len(json.dumps({"projects": {"/": project}}, indent=2))
    projects = {f"/home/user/project-{n}": project for n in range(count)} | {str(home.project): project}
    home.write(".claude.json", {"numStartups": 9, "projects": projects, "mcpServers": servers(5, "claude")})


def other_sources(home: Home) -> None:
    """Nine files, which with `.claude.json` makes ten sources."""
    for file in [".cursor/mcp.json", ".gemini/settings.json", ".qwen/settings.json", ".copilot/mcp-config.json",
                 "project/.mcp.json"]:
        home.write(file, {"mcpServers": servers(5, file.split("/")[0].strip("."))})
    home.write("project/.vscode/mcp.json", {"servers": servers(5, "code")})
    home.write(".codex/config.toml", "".join(f'[mcp_servers.codex{n}]\ncommand = "cat"\nargs = ["x"]\n' for n in range(5)))
    home.write(".hermes/config.yaml", "mcp_servers:\n" + "".join(f"  hermes{n}:\n    command: cat\n" for n in range(5)))
    home.write(".config/opencode/opencode.json", {"mcp": {f"open{n}": {"type": "local", "command": ["cat"]} for n in range(5)}})


def skills(home: Home, count: int, folder: str = ".claude") -> None:
    """Adds to the folder's skills until there are this many, each with a description of 300 characters."""
    for n in range(count):
        home.write(f"{folder}/skills/k{n}/SKILL.md", f"---\nname: k{n}\ndescription: {'word ' * 60}\n---\n{'Body. ' * 800}")


def plugins(home: Home, count: int) -> None:
    """Each has a skill, a server and a hook that blocks nothing."""
    records = {}
    for n in range(count):
        folder = f".claude/plugins/cache/market/p{n}/1.0.0"
        home.write(f"{folder}/.claude-plugin/plugin.json", {"name": f"p{n}"})
        home.write(f"{folder}/skills/inner/SKILL.md", "---\ndescription: A skill\n---\n")
        home.write(f"{folder}/.mcp.json", {"mcpServers": {f"tool{n}": {"command": "cat"}}})
        home.write(f"{folder}/hooks/hooks.json", {"hooks": {"SessionStart": []}})
        records[f"p{n}@market"] = [{"scope": "user", "installPath": str(home.root / folder)}]
    home.write(".claude/plugins/installed_plugins.json", {"version": 2, "plugins": records})
    home.write(".claude/settings.json", {"enabledPlugins": dict.fromkeys(records, True)})


def conversations(home: Home, agent: str, count: int) -> list[str]:
    """Gives the agent this many conversations in the project, an hour apart, and mcpsel their launches. Returns their ids."""
    ids, launches = [], []
    now = int(datetime.now(UTC).timestamp())
    dashed = re.sub("[^A-Za-z0-9]", "-", str(home.project))
    for began in range(now - 3600 * count, now, 3600):
        digits = f"{began * 1000:012x}"
        name = f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"
        path = {"claude": f".claude/projects/{dashed}/{name}.jsonl", "qwen": f".qwen/projects/{dashed}/chats/{name}.jsonl",
                "codex": f".codex/sessions/{datetime.fromtimestamp(began, UTC):%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{name}.jsonl"}[agent]
        first = {"cwd": str(home.project), "entrypoint": "cli", "source": "cli", "text": "word " * 2000}
        file = home.write(path, json.dumps(first, separators=(",", ":")))
        for changed in (file, file.parent):
            os.utime(changed, (began, began))
        # Codex's conversations are matched by their time. Qwen's time would be that of its file, so it gets the id too.
        launches.append({"at": began * 1000 - 500, "folder": hashlib.sha256(bytes(home.project)).hexdigest()[:16], "kind": "new",
                         "isTerminal": True, "conversation": None if agent == "codex" else name, "selectors": ["+s1", "+s2", "+s3"]})
        ids.append(name)
    home.write(f"launches/{agent}.jsonl", "".join("\n" + json.dumps(launch, separators=(",", ":")) for launch in launches))
    return ids


def resumes(home: Home, report: Report, binary: str) -> None:
    claude, codex, _ = (conversations(home, agent, 2000) for agent in ("claude", "codex", "qwen"))
    # Each run is its conversation's first resume, which has the most to look up.
    restore = ["cp", "-R", str(home.root / "launches"), str(home.root / ".local/state/mcpsel")]
    home.run(*restore)
    lines = {"claude -c": "claude -c", "claude --resume OLDEST": f"claude --resume {claude[0]}",
             "codex resume --last": "codex resume --last", "codex resume OLDEST": f"codex resume {codex[0]}", "qwen -c": "qwen -c"}
    for line in lines.values():
        if "+s1 +s2 +s3, this conversation's selection" not in home.run(*shlex.split(f"{binary} run {line} ++dry")):
            raise SystemExit(f"`{line}` does not find its conversation")
    compare(home, report, [(f"`{case}` beside 2,000 conversations", f"{binary} run {line}", 3) for case, line in lines.items()],
            runs=10, flags=(f"--prepare={shlex.join(restore)}",))
    for folder in (".claude/projects", ".codex/sessions", ".qwen/projects"):
        shutil.rmtree(home.root / folder)


def set_up_gemini(home: Home, binary: str) -> None:
    """The set-up runs the real Gemini CLI, which comes first on PATH for that one command."""
    home.run("env", f"PATH={TOOLS}:{home.env['PATH']}", *shlex.split(binary), "setup", "gemini", "--yes")


def medians(home: Home, commands: list[str], runs: int = 40, rounds: int = 15, flags: tuple[str, ...] = ()) -> list[float]:
    """Short rounds in turn, so that a slow moment of the machine falls on every command alike."""
    out = home.root / "times.json"
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        home.run(shutil.which("hyperfine") or "hyperfine", "-N", "--warmup=3", f"--runs={runs}", f"--export-json={out}", *flags, *commands)
        for samples, result in zip(times, json.loads(out.read_text())["results"]):
            samples.extend(result["times"])
    return [statistics.median(samples) for samples in times]


def compare(home: Home, report: Report, cases: list[tuple[str, str, float | None]], runs: int = 40, flags: tuple[str, ...] = ()) -> None:
    base, *others = medians(home, ["env claude", *(command for _, command, _ in cases)], runs, flags=flags)
    for (case, _, target), time in zip(cases, others):
        report.row(case, time / base, target, f"{time * 1000:.2f} ms against {base * 1000:.2f} ms")


def read_from_disk(binary: str) -> None:
    """A file that has just been written is cached in larger pieces than users will have it, and maps faster."""
    with open(binary, "rb") as file:
        if hasattr(os, "posix_fadvise"):
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main(static: str, plain: str) -> None:
    report = Report()
    words = "+s1 +s2 +s3"
    with scratch_home() as home:
        for agent in AGENTS:
            (home.root / "bin" / agent).symlink_to(shutil.which("true") or "/usr/bin/true")
        claude_state(home, 200_000)
        home.write(".mcp-master.json", {"mcpServers": servers(50)})
        compare(home, report, [("Launch, 50 servers, static", f"{static} run claude {words}", 3),
                               ("Launch, 50 servers, `cargo install`", f"{plain} run claude {words}", 3),
                               ("One-shot launch, three local servers, `cargo install`", f"{plain} run claude +s1 +s2 +s4 -p hi", None),
                               ("Plain launch, no selector, static", f"{static} run claude", None)])
        forget = shlex.join(["rm", "-rf", str(home.root / ".cache/mcpsel"), str(home.root / ".local/state/mcpsel")])
        compare(home, report, [("First launch ever, `cargo install`", f"{plain} run claude {words}", None)],
                runs=10, flags=(f"--prepare={forget}",))
        jq = home.run("jq", "--version").strip()
        compare(home, report, [(f"A shell function around {jq}", f"bash {home.write('jq.sh', JQ_FUNCTION)}", None)], runs=2)

        home.write(".mcp-master.json", {"mcpServers": servers(5000)})
        compare(home, report, [("Launch, 5,000 servers, `cargo install`", f"{plain} run claude {words}", 10)], runs=10)

        home.write(".mcp-master.json", {"mcpServers": servers(50)})
        other_sources(home)
        set_up_gemini(home, plain)
        compare(home, report, [("Completion, ten sources, `cargo install`", f"{plain} complete claude +s", 3),
                               ("`++`, ten sources, `cargo install`", f"{plain} ++", 5),
                               *((f"Launch of {agent}, `cargo install`", f"{plain} run {agent} {words}", 3) for agent in AGENTS[1:])])
        resumes(home, report, plain)

        skills(home, 100)
        plugins(home, 5)
        compare(home, report, [("100 skills, none named", f"{plain} run claude {words}", 3),
                               ("100 skills, two named", f"{plain} run claude +skill/k1 +skill/k2 {words}", 5),
                               ("100 skills and 5 plugins, two of each named",
                                f"{plain} run claude +skill/k1 +skill/k2 +plugin/p1 +plugin/p2 {words}", 5)])
        skills(home, 300)
        compare(home, report, [("Completion of `+skill/`, 300 skills", f"{plain} complete claude +skill/", None),
                               ("`++`, 300 skills", f"{plain} ++", None)], runs=5)
        shutil.rmtree(home.root / ".claude")

        skills(home, 100, ".agents")
        set_up_gemini(home, plain)
        # Copilot cannot switch a skill off.
        compare(home, report, [(f"100 skills, two named, {agent}", f"{plain} run {agent} +skill/k1 +skill/k2 {words}", 5)
                               for agent in AGENTS[1:] if agent != "copilot"], runs=10)
        shutil.rmtree(home.root / ".agents")

        times = []
        for size in (5_000_000, 50_000_000):
            claude_state(home, size)
            times += medians(home, [f"{plain} ++"], runs=3, rounds=3)
        report.row("`++` with a 50 MB `.claude.json`, against 5 MB", times[1] / times[0], None,
                   f"{times[1] * 1000:.0f} ms against {times[0] * 1000:.0f} ms; linear is 10×")
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    go_offline()
    for path in sys.argv[1:]:
        read_from_disk(path)
    main(*(shlex.quote(str(Path(path).resolve())) for path in sys.argv[1:]))
