// An extension that takes the place of pi's built-in one for MCP. mcpsel defines SELECTION above this text: the
// path of a private file with the servers. They are not in this script, since pi caches what it compiles.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createMcpExtension, getAgentDir } from "@earendil-works/pi-coding-agent";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8").replace(/^\uFEFF/, ""));

// A provider's token goes only where the user's own file says, and never in the clear.
const maySendToken = (config, scope) =>
  scope !== "project" && /^(https:|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$))/.test(config.url);

// pi does not export its own reader of these files.
function readOwn(context) {
  const own = { servers: new Map(), errors: [] };
  const files = [["global", join(getAgentDir(), "mcp.json")]];
  if (context.isProjectTrusted()) files.push(["project", join(context.cwd, ".pi", "mcp.json")]);
  for (const [scope, source] of files) {
    try {
      const file = readJson(source);
      own.autoEnableCodemode = file.autoEnableCodemode ?? own.autoEnableCodemode;
      for (const [name, config] of Object.entries(file.mcpServers ?? {})) {
        const base = own.servers.get(name);
        const onlyTunes = Object.keys(config ?? {}).every((key) => ["enabled", "exposure", "toolExposure"].includes(key));
        if (base && onlyTunes) {
          own.servers.set(name, { ...base, config: { ...base.config, ...config }, override: source });
        } else if ((config?.command || config?.url) && (!config.auth || maySendToken(config, scope))) {
          own.servers.set(name, { name, config, source, scope });
        }
      }
    } catch (error) {
      if (error.code !== "ENOENT") own.errors.push(`${source} cannot be read as JSON`);
    }
  }
  return own;
}

export default function (pi) {
  const { servers, keepsOwn, dropped, startupWaitMs } = readJson(SELECTION);
  const isKept = ({ name }) => keepsOwn && !dropped.includes(name);
  const loadConfig = (context) => {
    const own = readOwn(context);
    const ours = servers.filter(({ config }) => !config.auth || maySendToken(config));
    // In this scope, what `/mcp` changes lasts for the session and is saved nowhere.
    const selected = ours.map((server) => ({ ...server, source: "mcpsel", scope: "extension" }));
    return { ...own, servers: [...selected, ...[...own.servers.values()].filter(isKept)] };
  };
  // Other extensions can register servers too.
  const getMcpServers = () => pi.getMcpServers().filter(isKept);
  return createMcpExtension({ loadConfig, startupWaitMs })({ ...pi, getMcpServers });
}
