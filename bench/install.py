#!/usr/bin/env python3
"""A launch from the shell function through each package, as a ratio to `env AGENT` in the same shell.

    bench/install.py STATIC_BINARY [PLAIN_BINARY]

PLAIN_BINARY is what `cargo install` builds, from the crate or from a git URL. The agent is `true`, and there are
50 servers. Needs bash 5, and what scripts/check-install needs.
"""

import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from common import ROOT, Home, Report, scratch_home

from launch import claude_state, read_from_disk, servers

# The two take turns, so that a slow moment of the machine falls on both alike.
TIMES = """
set -e
eval "$(mcpsel init bash)"
for ((run = 0; run < 400; run++)); do
    start=$EPOCHREALTIME
    env claude
    middle=$EPOCHREALTIME
    claude +s1 +s2 +s3
    echo "$start $middle $EPOCHREALTIME"
done
"""


def measure(home: Home, report: Report, way: str, mcpsel: Path) -> None:
    read_from_disk(str(mcpsel))
    with_it = Home(home.root, home.env | {"PATH": f"{mcpsel.parent}:{home.env['PATH']}"})
    runs = [[float(time) for time in line.split()] for line in with_it.run("bash", "--norc", "-c", TIMES).splitlines()]
    bare = statistics.median(middle - start for start, middle, _ in runs)
    launch = statistics.median(end - middle for _, middle, end in runs)
    report.row(f"Launch from the shell function, {way}", launch / bare, 3, f"{launch * 1000:.2f} ms against {bare * 1000:.2f} ms")


def main(static: str, plain: str | None = None) -> None:
    with scratch_home() as home:
        installs = home.root / "installs"
        subprocess.run([ROOT / "scripts/check-install", static, "--packages-only", "--keep", installs], check=True, stdout=sys.stderr)
        (home.root / "bin/claude").symlink_to(shutil.which("true") or "/usr/bin/true")
        claude_state(home, 200_000)
        home.write(".mcp-master.json", {"mcpServers": servers(50)})
        report = Report()
        for user in sorted((installs / "homes").iterdir()):
            measure(home, report, user.name, user / ".local/bin/mcpsel")
        if plain:
            (installs / "cargo").mkdir()
            measure(home, report, "`cargo install`", Path(shutil.copy(plain, installs / "cargo/mcpsel")))
    report.finish()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
