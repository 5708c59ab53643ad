"""mcpsel's estimate of what five real servers add to each real agent's first request, against what they do add.

Usage: python3 bench/cost.py MCPSEL
"""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from agents import Agent, set_up
from common import TOOLS, Home, Report, go_offline, scratch_home
from model import Model
from servers import write_master

BYTES_PER_TOKEN = 4
AT_LEAST, AT_MOST = 0.75, 1.25


@dataclass
class Case:
    title: str
    agent: str
    # A value of None unsets the variable.
    env: dict[str, str | None] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    # The line that takes the place of the model's in Codex's config.
    codex_model: str = ""


CASES = [
    Case("Claude, by default", "claude", {"ENABLE_TOOL_SEARCH": None}),
    Case("Claude with tool search", "claude", {"ENABLE_TOOL_SEARCH": "true"}),
    Case("Claude without tool search", "claude", {"ENABLE_TOOL_SEARCH": "false"}),
    Case("Codex with its default model", "codex"),
    Case("Codex with gpt-5.5", "codex", codex_model='model = "gpt-5.5"'),
    Case("Codex with a model that it does not know", "codex", codex_model='model = "mock"'),
    # With nobody to ask, Gemini offers only the tools that need no approval.
    Case("Gemini", "gemini", flags=["--approval-mode=yolo"]),
    Case("OpenCode", "opencode"),
]


def first_request(home: Home, model: Model, argv: list[str]) -> int:
    """The size in bytes of the first request with tools. The model refuses it, so the agent's status is no fault."""
    model.arrivals.clear()
    done = subprocess.run(argv, env=home.env, cwd=home.project, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, check=False, timeout=300)
    if not model.arrivals:
        raise SystemExit(f"{argv} asked the model nothing:\n{done.stdout}{done.stderr}")
    return model.arrivals[0][1]


def measure(home: Home, model: Model, binary: str, agent: Agent, case: Case) -> tuple[int, int]:
    """The estimated growth and the real one, in bytes."""
    variables = {**home.env, **agent.env, **case.env}
    home = Home(home.root, {name: value for name, value in variables.items() if value is not None})
    estimate = json.loads(home.run(binary, "test", "--json", "--agent", agent.name))["startTokens"]
    without, with_all = (first_request(home, model, [binary, "run", agent.name, *agent.prompt, *case.flags, word])
                         for word in ("++none", "++all"))
    return estimate * BYTES_PER_TOKEN, with_all - without


def main(binary: str) -> None:
    report, model = Report(), Model()
    with scratch_home(TOOLS) as home:
        agents = {agent.name: agent for agent in set_up(home, model)}
        codex_config = (home.root / ".codex/config.toml").read_text()
        write_master(home, startTimeout=120_000)
        home.run(binary, "setup", "gemini", "--yes")
        for case in CASES:
            home.write(".codex/config.toml", codex_config.replace('model = "mock"', case.codex_model))
            estimate, growth = measure(home, model, binary, agents[case.agent], case)
            ratio = estimate / growth
            report.row(case.title, ratio, AT_MOST, f"{estimate:,} ÷ {growth:,} bytes")
            if ratio < AT_LEAST:
                report.missed.append(f"{case.title} (under {AT_LEAST})")
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    go_offline()
    main(str(Path(sys.argv[1]).resolve()))
