#!/usr/bin/env python3
"""Draws docs/picture.svg from a real terminal: a launch with TAB, the picker and `top`.

    bench/picture.py BINARY

Needs Linux, tmux, `npm ci --prefix tests/tools`, and the right to make a network namespace: it runs the real
Claude Code, with no network but a loopback mock of the model.
"""

import html
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from common import ROOT, TOOLS, go_offline
from model import Model

COLUMNS, ROWS = 96, 17
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 16
BACKGROUND, FOREGROUND = "#1c2028", "#d8dee9"
PALETTE = ["#4c566a", "#f07178", "#a3d58c", "#ebcb8b", "#82aaff", "#c792ea", "#88d0e0", "#d8dee9"]
SESSIONS = {"shop": "+work +playwright ++lazy", "shop-fix": "+work ++lazy"}
SERVERS = {
    "memory": ("mcp-server-memory", "A knowledge graph"),
    "files": ("mcp-server-filesystem", "Reads and writes files"),
    "playwright": ("playwright-mcp", "Drives a browser"),
    "thinking": ("mcp-server-sequential-thinking", "Plans step by step"),
}
SKILLS = {"deploy": "Rolls out a release", "pdf": "Reads, fills in and merges PDF files"}


@dataclass(frozen=True)
class Style:
    colour: str = FOREGROUND
    bold: bool = False
    dim: bool = False
    reverse: bool = False

    def after(self, parameters: str) -> "Style":
        """Applies one SGR escape sequence. Backgrounds are ignored."""
        style = self
        codes = (int(code or 0) for code in parameters.split(";"))
        for code in codes:
            if code == 0:
                style = Style()
            elif code in (1, 2, 22):
                style = replace(style, bold=code == 1, dim=code == 2)
            elif code in (7, 27):
                style = replace(style, reverse=code == 7)
            elif 30 <= code <= 37 or 90 <= code <= 97:
                style = replace(style, colour=PALETTE[code % 10])
            elif code == 38 and next(codes) == 5:
                style = replace(style, colour=PALETTE[next(codes) % 8])
            elif code == 39:
                style = replace(style, colour=FOREGROUND)
        return style


class Terminal:
    """A bash in a tmux server of its own, with a scratch home."""

    def __init__(self, home: Path, binary: Path) -> None:
        self.socket = home / "tmux"
        self.project = home / "shop"
        self.env = {"HOME": str(home), "PATH": f"{home}/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "HISTFILE": ""}
        self.env |= Model().variables_for_claude(home)
        for folder in ("bin", *SESSIONS):
            (home / folder).mkdir()
        (home / "bin/mcpsel").symlink_to(binary)
        for program in ["node", "claude", *(program for program, _ in SERVERS.values())]:
            (home / "bin" / program).symlink_to(TOOLS / program)
        trusted = {str(home / folder): {"hasTrustDialogAccepted": True} for folder in SESSIONS}
        answered = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}, "projects": trusted}
        (home / ".claude.json").write_text(json.dumps(answered))
        servers = {name: {"command": program, "description": text} for name, (program, text) in SERVERS.items()}
        master = {"mcpServers": servers, "groups": {"work": ["memory", "files"]}}
        (home / ".mcp-master.json").write_text(json.dumps(master))
        for name, text in SKILLS.items():
            (folder_of_skill := home / ".claude/skills" / name).mkdir(parents=True)
            (folder_of_skill / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {text}\n---\n")
        (home / ".bashrc").write_text("PS1='$ '\neval \"$(mcpsel init bash claude)\"\n")
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), "exec bash")

    def run(self, *words: str) -> str:
        return subprocess.check_output(words, env=self.env, cwd=self.project, text=True)

    def tmux(self, *words: str) -> str:
        return self.run("tmux", "-u", "-S", str(self.socket), *words)

    def type(self, *keys: str, until: str) -> list[str]:
        """Types the keys, and returns the screen's lines once they match the pattern."""
        self.tmux("send-keys", *keys)
        deadline = time.monotonic() + 60
        while not re.search(until, screen := self.tmux("capture-pane", "-p")):
            if time.monotonic() > deadline:
                sys.exit(f"the screen never matched {until!r}:\n{screen}")
            time.sleep(0.2)
        return self.tmux("capture-pane", "-p", "-e").rstrip().splitlines()


def scenes(terminal: Terminal) -> Iterator[tuple[str, list[str]]]:
    terminal.run("mcpsel", "test")
    terminal.type("C-l", until=r"\$")
    terminal.type("claude +mem", "Tab", until=r"\+memory")
    yield "TAB completes your servers and skills", terminal.type("+", "Tab", "Tab", until=r"\+thinking[\s\S]*\$ claude")
    terminal.type("C-u", "C-l", "claude +", "Enter", until="Drives a browser")
    yield "A lone + opens the picker", terminal.type("mem", "Space", "pdf", "Space", until="only 1 skill")
    terminal.type("C-c", until=r"(?m)^\$$")
    for folder, selectors in SESSIONS.items():
        terminal.tmux("new-window", "-c", str(terminal.project.parent / folder), "exec bash")
        terminal.type(f"claude {selectors}", "Enter", until="❯")
    terminal.tmux("select-window", "-t", "0")
    # A server can be started once its agent has connected to it.
    terminal.type("until mcpsel start memory --all && mcpsel start playwright; do sleep 1; done; mcpsel top", "Enter", until="q quit")
    yield "mcpsel top shows what your sessions are running", terminal.type("", until=r"running.* MB")


def draw_line(line: str, top: float) -> Iterator[str]:
    style, column = Style(), 0
    for index, part in enumerate(re.split(r"\x1b\[([\d;]*)m", line)):
        if index % 2:
            style = style.after(part)
            continue
        if style.reverse and part:
            box = f'x="{MARGIN + column * CELL_WIDTH:.1f}" y="{top}" width="{len(part) * CELL_WIDTH:.1f}"'
            yield f'<rect {box} height="{CELL_HEIGHT}" fill="{PALETTE[0]}"/>'
        look = f'fill="{style.colour}"' + ' font-weight="bold"' * style.bold + ' opacity=".6"' * style.dim
        # Each run of words is placed and sized, so that columns line up in any font.
        for words in re.finditer(r"\S+( \S+)*", part):
            left, width = MARGIN + (column + words.start()) * CELL_WIDTH, len(words[0]) * CELL_WIDTH
            place = f'x="{left:.1f}" y="{top + 14}" textLength="{width:.1f}"'
            yield f"<text {place} {look}>{html.escape(words[0])}</text>"
        column += len(part)


def draw(panes: list[tuple[str, list[str]]]) -> str:
    width, top = round(COLUMNS * CELL_WIDTH) + 2 * MARGIN, 0
    shapes: list[str] = []
    for title, lines in panes:
        height = (len(lines) + 2) * CELL_HEIGHT + MARGIN
        shapes.append(f'<rect y="{top}" width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>')
        shapes.append(f'<text x="{MARGIN}" y="{top + 24}" font-family="sans-serif" fill="#8b95a7">{title}</text>')
        for row, line in enumerate(lines, start=2):
            shapes.extend(draw_line(line, top + row * CELL_HEIGHT))
        top += height + 8
    font = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top - 8}" {font}>'
    return "\n".join([head, *shapes, "</svg>\n"])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    go_offline()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        terminal = Terminal(Path(home).resolve(), Path(sys.argv[1]).resolve())
        try:
            panes = list(scenes(terminal))
        finally:
            terminal.tmux("kill-server")
    (ROOT / "docs/picture.svg").write_text(draw(panes))


if __name__ == "__main__":
    main()
