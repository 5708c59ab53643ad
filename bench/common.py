"""What the benchmarks share: a scratch home, and a table of ratios against their targets."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / "tests/tools/node_modules/.bin"


@dataclass
class Home:
    root: Path
    env: dict[str, str]

    @property
    def project(self) -> Path:
        return self.root / "project"

    def write(self, relative: str, value: object) -> Path:
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(value if isinstance(value, str) else json.dumps(value, indent=2))
        return path

    def run(self, *argv: str | Path) -> str:
        done = subprocess.run(argv, env=self.env, cwd=self.project, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(f"{argv} failed:\n{done.stdout}{done.stderr}")
        return done.stdout


def go_offline() -> None:
    """Runs this script again in a network namespace that has only loopback."""
    if not os.environ.get("BENCH_IS_OFFLINE"):
        os.environ["BENCH_IS_OFFLINE"] = "1"
        script = 'PATH=$PATH:/sbin:/usr/sbin ip link set lo up && exec "$@"'
        os.execvp("unshare", ["unshare", "-rn" if os.geteuid() else "-n", "sh", "-c", script, "offline", sys.executable, *sys.argv])


@contextmanager
def scratch_home(*path: Path) -> Iterator[Home]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        (root / "bin").mkdir()
        subprocess.run(["git", "init", "-q", root / "project"], check=True)
        search = ":".join(map(str, [root / "bin", *path, "/usr/local/bin", "/usr/bin", "/bin"]))
        yield Home(root, {"HOME": str(root), "PATH": search})


@dataclass
class Report:
    missed: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        print(f"{platform.system()} {platform.machine()}\n\n| Case | Measured | Target | Detail |\n|---|---|---|---|")

    def row(self, case: str, value: float, at_most: float | None, detail: str = "", unit: str = "×") -> None:
        is_missed = at_most is not None and value > at_most
        target = "" if at_most is None else f"≤ {at_most:g}{unit}" + (" MISSED" if is_missed else "")
        print(f"| {case} | {value:.{0 if value > 100 else 2}f}{unit} | {target} | {detail} |", flush=True)
        if is_missed:
            self.missed.append(case)

    def finish(self) -> None:
        raise SystemExit(f"missed: {', '.join(self.missed)}" if self.missed else 0)
