#!/usr/bin/env python3
"""A Streamable HTTP server on $PORT, for both eras of MCP, with the fixtures of the conformance suite.

It is the baseline for bench/conformance.py, and shares no code with mcpsel.
"""

import base64
import json
import os
import queue
import re
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conformance_fixtures import META, Call, Json, RpcError, handle

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
INFO = {"name": "conformance-fixtures", "version": "1"}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"subscribe": True},
    "logging": {},
    "completions": {},
}
HANDSHAKE_ONLY = {"initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
HEADER_MISMATCH = -32020

sessions: set[str] = set()
awaited_answers: dict[str, queue.Queue[Json]] = {}
subscribers: list[queue.Queue[str]] = []


def decoded(header: str | None) -> str | None:
    wrapped = re.fullmatch(r"=\?base64\?(.*)\?=", (header or "").strip())
    try:
        return base64.b64decode(wrapped[1], validate=True).decode() if wrapped else header and header.strip()
    except ValueError:
        return None


class Handler(BaseHTTPRequestHandler):
    is_streaming = False

    def respond(self, status: int, message: Json | None = None, headers: dict[str, str] | None = None) -> None:
        if self.is_streaming and message:
            return self.stream(message)
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", **message}).encode() if message else b"")

    def stream(self, message: Json) -> None:
        if not self.is_streaming:
            self.respond(200, headers={"Content-Type": "text/event-stream"})
            self.is_streaming = True
        self.wfile.write(f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n".encode())

    def ask(self, method: str, params: Json) -> Json:
        key = uuid.uuid4().hex
        awaited_answers[key] = queue.Queue()
        self.stream({"id": key, "method": method, "params": params})
        return awaited_answers[key].get(timeout=30)

    def do_GET(self) -> None:
        self.respond(405)

    def do_DELETE(self) -> None:
        self.respond(200 if self.headers["Mcp-Session-Id"] in sessions else 404)
        sessions.discard(self.headers["Mcp-Session-Id"])

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session, version = self.headers["Mcp-Session-Id"], self.headers["MCP-Protocol-Version"]
        if not re.fullmatch(r"(localhost|127\.0\.0\.1):\d+", self.headers["Host"]):
            return self.respond(403)
        if session and session not in sessions:
            return self.respond(404)
        if "method" not in message:
            awaited_answers[message["id"]].put(message)
        if "method" not in message or "id" not in message:
            return self.respond(202)
        is_stateless = (version or "") >= STATELESS
        call = Call(message["method"], message.get("params", {}), self.stream, self.ask, announce)
        headers = {}
        try:
            if is_stateless:
                result = self.stateless(call, message["id"], version)
            elif call.method == "initialize":
                headers = {"Mcp-Session-Id": uuid.uuid4().hex}
                sessions.update(headers.values())
                result = {"protocolVersion": HANDSHAKE, "capabilities": CAPABILITIES, "serverInfo": INFO}
            else:
                result = {} if call.method in HANDSHAKE_ONLY else handle(call)
            self.respond(200, {"id": message["id"], "result": result}, headers)
        except RpcError as error:
            status = (404 if error.body["code"] == -32601 else 400) if is_stateless else 200
            self.respond(status, {"id": message["id"], "error": error.body})

    def stateless(self, call: Call, request_id: str | int, version: str) -> Json:
        if not {META + "protocolVersion", META + "clientCapabilities"} <= call.meta.keys():
            raise RpcError(-32602, "_meta is incomplete")
        for header, value in mirrored(call):
            if decoded(self.headers[header]) != value:
                raise RpcError(HEADER_MISMATCH, f"{header} does not match the body")
        if version != STATELESS:
            raise RpcError(-32022, "Unsupported version", {"supported": [STATELESS], "requested": version})
        if call.method == "subscriptions/listen":
            self.notify_of_changes(call.params["notifications"], {META + "subscriptionId": request_id})
        discovery = {"supportedVersions": [STATELESS], "capabilities": CAPABILITIES}
        result = discovery if call.method == "server/discover" else handle(call)
        is_cacheable = call.method.endswith(("/list", "/read", "/discover"))
        hints = {"ttlMs": 0, "cacheScope": "private"} if is_cacheable else {}
        return {"resultType": "complete", "_meta": {META + "serverInfo": INFO}, **hints, **result}

    def notify_of_changes(self, wanted: Json, meta: Json) -> None:
        """Returns only by an exception, when the client has gone."""
        changes: queue.Queue[str] = queue.Queue()
        subscribers.append(changes)
        params = {"notifications": wanted, "_meta": meta}
        self.stream({"method": "notifications/subscriptions/acknowledged", "params": params})
        while kind := changes.get():
            if wanted.get(f"{kind}ListChanged"):
                self.stream({"method": f"notifications/{kind}/list_changed", "params": {"_meta": meta}})


def announce(kind: str) -> None:
    for changes in subscribers:
        changes.put(kind)


def mirrored(call: Call) -> Iterator[tuple[str, str]]:
    """The headers that a stateless request must have, with their values."""
    yield "MCP-Protocol-Version", call.meta[META + "protocolVersion"]
    yield "Mcp-Method", call.method
    if call.method in {"tools/call", "prompts/get", "resources/read"}:
        yield "Mcp-Name", call.params.get("name") or call.params["uri"]
    if "region" in call.arguments:
        yield "Mcp-Param-Region", call.arguments["region"]


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
