"""The settings with which the real agents run against the loopback model."""

from dataclasses import dataclass

from common import Home
from model import Model


@dataclass
class Agent:
    name: str
    # Its arguments for a one-shot prompt, which the selectors follow.
    prompt: list[str]
    env: dict[str, str]


def set_up(home: Home, model: Model) -> list[Agent]:
    """Writes each agent's config, which has no server in it. Claude needs none."""
    url = f"http://127.0.0.1:{model.server.server_port}"
    home.write(".codex/config.toml", f"""
        model = "mock"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        features = {{ daemon_auto_start = false, daemon_updates = false, remote_plugin = false }}
        model_providers.mock = {{ name = "mock", base_url = "{url}/v1", env_key = "MOCK_KEY" }}
    """)
    home.write(".gemini/trustedFolders.json", {str(home.root): "TRUST_FOLDER"})
    home.write(".gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}},
                                         "privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}})
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}}, "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"}}
    home.write(".config/opencode/opencode.json", {"model": "mock/m", "share": "disabled", "agent": {"title": {"disable": True}},
                                                  "enabled_providers": ["mock"], "provider": {"mock": provider}})
    offline = {f"OPENCODE_DISABLE_{part}": "1" for part in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")}
    return [
        Agent("claude", ["-p", "hi"], model.variables_for_claude(home.root)),
        Agent("codex", ["exec", "hi"], {"MOCK_KEY": "dummy"}),
        Agent("gemini", ["-p", "hi"], {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_MODEL": "gemini-2.5-flash"}),
        Agent("opencode", ["run", "hi"], offline),
    ]
