"""The tools, prompts and resources that the conformance suite's scenarios ask for by name."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
META = "io.modelcontextprotocol/"
BLOB = "AAECAw=="


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        self.body: Json = {"code": code, "message": message} | ({"data": data} if data else {})


@dataclass
class Call:
    method: str
    params: Json
    send: Callable[[Json], None]
    ask: Callable[[str, Json], Json]
    announce_change: Callable[[str], None]

    @property
    def meta(self) -> Json:
        return dict(self.params.get("_meta", {}))

    @property
    def arguments(self) -> Json:
        return dict(self.params.get("arguments") or {})


def text(value: object) -> Json:
    return {"type": "text", "text": str(value)}


def embedded(uri: str) -> Json:
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."}}


def content(*blocks: Json) -> Json:
    return {"content": list(blocks)}


def prompt(*blocks: Json) -> Json:
    return {"messages": [{"role": "user", "content": block} for block in blocks]}


def form(**properties: Json) -> Json:
    schema = {"type": "object", "properties": properties}
    return {"method": "elicitation/create", "params": {"message": "Fill this in.", "requestedSchema": schema}}


STRING = {"type": "string"}
IMAGE = {"type": "image", "data": BLOB, "mimeType": "image/png"}
SAMPLING = {"method": "sampling/createMessage", "params": prompt(text("Say something.")) | {"maxTokens": 100}}
ROOTS = {"method": "roots/list", "params": {}}
NAME = form(name=STRING)
OPTIONS = ["option1", "option2", "option3"]
TITLED = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
DEFAULTS = form(
    name=STRING | {"default": "John Doe"},
    age={"type": "integer", "default": 30},
    score={"type": "number", "default": 95.5},
    status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    verified={"type": "boolean", "default": True},
)
ENUMS = form(
    untitledSingle={"type": "string", "enum": OPTIONS},
    titledSingle={"type": "string", "oneOf": TITLED},
    legacyEnum={"type": "string", "enum": OPTIONS, "enumNames": ["One", "Two", "Three"]},
    untitledMulti={"type": "array", "items": {"type": "string", "enum": OPTIONS}},
    titledMulti={"type": "array", "items": {"anyOf": TITLED}},
)

Handler = Callable[[Call], Json]


def asks(request: Json) -> Handler:
    """A tool of the handshake era, which sends the client a request of its own."""
    return lambda call: content(text(json.dumps(call.ask(request["method"], request["params"]))))


def needs_input(*rounds: Json, done: Json | None = None) -> Handler:
    """A stateless tool that needs each round of input in turn. Its state is the number of the round."""

    def run(call: Call) -> Json:
        state, given = call.params.get("requestState", "0"), call.params.get("inputResponses", {})
        if state not in map(str, range(len(rounds))):
            raise RpcError(-32602, "The request state is not ours")
        if not isinstance(given, dict) or not all(isinstance(answer, dict) for answer in given.values()):
            raise RpcError(-32602, "The input responses are malformed")
        step = int(state) + (rounds[int(state)].keys() <= given.keys())
        if step == len(rounds):
            return done or content(text(f"state-ok {json.dumps(given)}"))
        return {"resultType": "input_required", "inputRequests": rounds[step], "requestState": str(step)}

    return run


def needs_offered_input(call: Call) -> Json:
    offered = call.meta[META + "clientCapabilities"]
    requests = {"sampling": SAMPLING, "elicitation": NAME}
    return needs_input({name: request for name, request in requests.items() if name in offered})(call)


def notifies(method: str, params: Callable[[Call, int], Json | None]) -> Handler:
    def run(call: Call) -> Json:
        for percent in (0, 50, 100):
            if note := params(call, percent):
                call.send({"method": method, "params": note})
            time.sleep(0.05)
        return content(text("Done."))

    return run


def progress(call: Call, percent: int) -> Json | None:
    token = call.meta.get("progressToken")
    return None if token is None else {"progressToken": token, "progress": percent, "total": 100}


def log_line(call: Call, percent: int) -> Json | None:
    is_wanted = META + "protocolVersion" not in call.meta or META + "logLevel" in call.meta
    return {"level": "info", "data": f"{percent}%"} if is_wanted else None


def needs_sampling(call: Call) -> Json:
    if "sampling" not in call.meta[META + "clientCapabilities"]:
        raise RpcError(-32021, "Sampling is needed", {"requiredCapabilities": {"sampling": {}}})
    return content(text("Done."))


def changes(kind: str) -> Handler:
    def run(call: Call) -> Json:
        handlers = TOOLS if kind == "tools" else PROMPTS
        handlers[f"test_added_{len(handlers)}"] = lambda _: {}
        call.announce_change(kind)
        return content(text("Changed."))

    return run


TOOLS: dict[str, Handler] = {
    "test_simple_text": lambda _: content(text("This is a simple text response for testing.")),
    "test_image_content": lambda _: content(IMAGE),
    "test_audio_content": lambda _: content({"type": "audio", "data": BLOB, "mimeType": "audio/wav"}),
    "test_embedded_resource": lambda _: content(embedded("test://embedded-resource")),
    "test_multiple_content_types": lambda _: content(text("Mixed."), IMAGE, embedded("test://mixed")),
    "test_error_handling": lambda _: content(text("This tool always fails.")) | {"isError": True},
    "test_tool_with_logging": notifies("notifications/message", log_line),
    "test_logging_tool": notifies("notifications/message", log_line),
    "test_tool_with_progress": notifies("notifications/progress", progress),
    "test_sampling": asks(SAMPLING),
    "test_elicitation": asks(form(username=STRING, email=STRING)),
    "test_elicitation_sep1034_defaults": asks(DEFAULTS),
    "test_elicitation_sep1330_enums": asks(ENUMS),
    "test_missing_capability": needs_sampling,
    "test_trigger_tool_change": changes("tools"),
    "test_trigger_prompt_change": changes("prompts"),
    "test_streaming_elicitation": needs_input({"user_name": NAME}),
    "test_input_required_result_elicitation": needs_input({"user_name": NAME}),
    "test_input_required_result_sampling": needs_input({"capital_question": SAMPLING}),
    "test_input_required_result_list_roots": needs_input({"client_roots": ROOTS}),
    "test_input_required_result_request_state": needs_input({"confirm": form(ok={"type": "boolean"})}),
    "test_input_required_result_multiple_inputs": needs_input(
        {"user_name": NAME, "greeting": SAMPLING, "client_roots": ROOTS}
    ),
    "test_input_required_result_multi_round": needs_input({"step1": NAME}, {"step2": form(color=STRING)}),
    "test_input_required_result_tampered_state": needs_input({"confirm": NAME}),
    "test_input_required_result_capabilities": needs_offered_input,
    "test_header_parameter": lambda call: content(text(call.arguments)),
    "json_schema_2020_12_tool": lambda call: content(text(call.arguments)),
}
SCHEMAS: dict[str, Json] = {
    "test_header_parameter": {"properties": {"region": STRING | {"x-mcp-header": "Region"}}},
    "json_schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
        "properties": {"address": {"$ref": "#/$defs/address"}, "phone": STRING, "email": STRING},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["address"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
}
PROMPTS: dict[str, Handler] = {
    "test_simple_prompt": lambda _: prompt(text("A simple prompt.")),
    "test_prompt_with_arguments": lambda call: prompt(text(call.arguments)),
    "test_prompt_with_embedded_resource": lambda call: prompt(embedded(call.arguments["resourceUri"])),
    "test_prompt_with_image": lambda _: prompt(IMAGE, text("Look at this.")),
    "test_input_required_result_prompt": needs_input(
        {"user_context": form(context=STRING)}, done=prompt(text("With context."))
    ),
}
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Static text."},
    "test://static-binary": {"mimeType": "image/png", "blob": BLOB},
    "test://watched-resource": {"mimeType": "text/plain", "text": "Watched."},
}


def described(name: str, **more: object) -> Json:
    return {"name": name, "description": "A fixture.", **more}


def read(uri: str) -> Json:
    if uri.startswith("test://template/"):
        return {"uri": uri, "mimeType": "application/json", "text": json.dumps({"id": uri.split("/")[3]})}
    if uri not in RESOURCES:
        raise RpcError(-32602, "Resource not found", {"uri": uri})
    return {"uri": uri, **RESOURCES[uri]}


def handle(call: Call) -> Json:
    """The result of a request that both eras have."""
    match call.method:
        case "tools/list":
            schemas = {name: {"type": "object"} | SCHEMAS.get(name, {}) for name in TOOLS}
            return {"tools": [described(name, inputSchema=schema) for name, schema in schemas.items()]}
        case "prompts/list":
            return {"prompts": [described(name) for name in PROMPTS]}
        case "resources/list":
            return {"resources": [described(uri, uri=uri) for uri in RESOURCES]}
        case "resources/templates/list":
            return {"resourceTemplates": [described("data", uriTemplate="test://template/{id}/data")]}
        case "resources/read":
            return {"contents": [read(call.params["uri"])]}
        case "completion/complete":
            return {"completion": {"values": ["paris", "park"]}}
        case "tools/call" | "prompts/get":
            handlers = TOOLS if call.method == "tools/call" else PROMPTS
            if call.params["name"] not in handlers:
                raise RpcError(-32602, "Unknown name")
            return handlers[call.params["name"]](call)
    raise RpcError(-32601, "Method not found")
