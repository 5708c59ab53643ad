// What the console's API sends; src/web/ has the other side. Only the type checker reads this file.

/** @typedef {'off' | 'starting' | 'running' | 'failed' | 'unknown'} State */
/** @typedef {'start' | 'stop' | 'restart'} Action */
/** @typedef {'ok' | 'tool-error' | 'error' | 'failed' | 'refused' | 'cancelled'} Outcome */
/** @typedef {Record<string, unknown>} JsonObject */

/**
 * @typedef {object} Overview
 * @property {string} version
 * @property {string} project
 * @property {Card[]} servers
 * @property {string[]} problems Config files that could not be read.
 */

/**
 * @typedef {object} Card
 * @property {string} id It tells apart two cards of one name.
 * @property {string} name
 * @property {string | null} selector It is null for a server that is not configured here, or no longer.
 * @property {string | null} qualified As in `git@laptop`, which is what a hub calls a machine's server.
 * @property {string | null} definition A digest that changes when its entry does.
 * @property {string} description
 * @property {string | null} transport
 * @property {string | null} source
 * @property {string[]} groups
 * @property {boolean} isDisabled
 * @property {boolean} isFar It runs at a URL or on a hub's machine, so mcpsel sees only its connection.
 * @property {{ label: string, advice: string } | null} obstacle What keeps the console from starting it.
 * @property {{ tools: number, startMs: number, tokens: number } | null} cost
 * @property {State} state
 * @property {Place[]} places
 */

/**
 * A session that has a server.
 * @typedef {object} Place
 * @property {string} name What that session calls the server.
 * @property {string} session
 * @property {string} agent
 * @property {string | null} project
 * @property {string} route
 * @property {State} state
 * @property {boolean} inferred The agent runs it by itself, so its state is a guess from the agent's processes.
 * @property {boolean} shared Its entry has `share`, so its process may serve other sessions too.
 * @property {string | null} selector The selector by which the session got it.
 * @property {boolean} isOutdated Its entry has changed since the session read it.
 * @property {boolean} canControl
 * @property {boolean} isConsole
 * @property {number | null} memory
 * @property {number | null} calls
 * @property {string | null} lastError
 */

/**
 * @typedef {object} LogRecord
 * @property {string} time
 * @property {'start' | 'exit' | 'stderr'} event
 * @property {string | null} session
 * @property {string} [line]
 * @property {string} [cause]
 * @property {boolean} [failed]
 * @property {number | null} [pid]
 */

/**
 * @typedef {object} Call
 * @property {number} number
 * @property {string} time
 * @property {string | null} session
 * @property {string} server
 * @property {string} tool
 * @property {number} durationMs
 * @property {number} bytes
 * @property {Outcome} outcome
 * @property {string} [recording]
 */

/** @typedef {{ result?: unknown, error?: unknown, advice?: string }} Answer */
/** @typedef {Answer & { arguments?: unknown, omitted?: string[] }} Recording */

/**
 * A server's lists. Their items are the server's own, so nothing about their shape is certain.
 * @typedef {object} Offer
 * @property {JsonObject[]} tools
 * @property {JsonObject[]} resources
 * @property {JsonObject[]} templates
 * @property {JsonObject[]} prompts
 * @property {{ tools?: string, resources?: string, templates?: string, prompts?: string }} failures Why a list is missing.
 */

/** @typedef {{ progress?: unknown, total?: unknown, message?: unknown }} Progress It is the server's own. */
/** @typedef {{ pending: string, progress: Progress | null }} Pending A call that is under way, with its id. */
/** @typedef {{ server: string, tool: string }} Match */

/**
 * @typedef {object} Endpoint
 * @property {string} session
 * @property {string | null} agent
 * @property {string | null} project
 * @property {string[]} servers
 * @property {string | null} address It is null for a `serve` on stdio.
 * @property {boolean} isFlat
 * @property {boolean} isRecording
 * @property {string} tokenFile
 * @property {{ path: string, tools: string[], hasMore: boolean, isOffline: boolean }[]} paths
 * @property {{ tunnel: string, machines: Machine[] } | null} hub
 * @property {{ isUp: boolean, news: string } | null} hubLink The link of a `hub join` to its hub.
 */

/**
 * @typedef {object} Machine
 * @property {string} name
 * @property {boolean} isOnline
 * @property {string[]} servers
 * @property {number} bytesReceived
 * @property {number} bytesSent
 */

/**
 * Each operation of the API, with what it takes and what it gives.
 * @typedef {{
 *   'redeem': [{}, { token: string }],
 *   'overview': [{}, Overview],
 *   'act': [{ server: string, session: string | null, action: Action }, { said: string }],
 *   'stderr': [{ server: string }, { records: LogRecord[], hasEarlier: boolean }],
 *   'search': [{ query: string }, Match[]],
 *   'offer': [{ server: string }, Offer],
 *   'call': [{ server: string, name: string, arguments: unknown }, Answer | Pending],
 *   'prompt': [{ server: string, name: string, arguments: unknown }, Answer | Pending],
 *   'resource': [{ server: string, position: number, uri: string }, Answer | Pending],
 *   'template': [{ server: string, position: number, uri: string, values: unknown }, Answer | Pending],
 *   'follow': [{ ids: string[] }, Record<string, Answer | Pending | { failure: string } | { cancelled: true }>],
 *   'cancel': [{ id: string }, {}],
 *   'check': [{ schema: unknown, arguments: unknown }, { pointer: string, message: string }[]],
 *   'calls': [{ after: number }, Call[]],
 *   'recording': [{ id: string }, Recording],
 *   'endpoints': [{}, Endpoint[]],
 * }} Operations
 */

/**
 * A page of the console. `update` runs at once, and then each time that the overview has been fetched.
 * `follow` runs when a link or Back has changed the page's query. A page without it is opened anew.
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {(overview: Overview) => void | Promise<void>} update
 * @property {(query: URLSearchParams) => void} [follow]
 */

export {};
