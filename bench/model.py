"""A loopback stand-in for Claude's model, so that the real Claude Code can run with no network and no key."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Model:
    """It refuses every request, which ends a `claude -p` at once."""

    def __init__(self) -> None:
        # When each request with tools came, and its size in bytes.
        self.arrivals: list[tuple[float, int]] = []
        arrivals = self.arrivals

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if b'"tools"' in body:
                    arrivals.append((time.perf_counter(), len(body)))
                self.send_error(400)

            def log_message(self, *_: object) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def variables_for_claude(self, home: Path) -> dict[str, str]:
        return {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server.server_port}",
                "CLAUDE_CODE_TMPDIR": str(home), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "DISABLE_AUTOUPDATER": "1", "ENABLE_TOOL_SEARCH": "false"}
