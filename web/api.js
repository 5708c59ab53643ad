// Requests to the console's own process.

/** @import { Operations } from './types.js' */
import { asObject, asText } from './json.js';
import { lastAddress } from './router.js';

const TOKEN_KEY = 'mcpsel-token';

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status It is 0 if the console could not be reached.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} token */
export function useToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token.replace(/[^\w-]/g, ''));
}

/**
 * A link that is opened in a new tab has no token, so the tabs pass it to each other. That keeps it off the disk,
 * where `localStorage` would put it. A message is a token that works, or `null` to ask for one.
 */
const otherTabs = new BroadcastChannel(TOKEN_KEY);

export const askOtherTabs = () => otherTabs.postMessage(null);

/**
 * @param {() => boolean} isLocked
 * @param {() => void} onToken
 */
export function shareToken(isLocked, onToken) {
  otherTabs.onmessage = ({ data }) => {
    if (data === null && !isLocked()) otherTabs.postMessage(sessionStorage.getItem(TOKEN_KEY));
    if (typeof data === 'string' && isLocked() && data !== sessionStorage.getItem(TOKEN_KEY)) {
      useToken(data);
      onToken();
    }
  };
}

/** Takes the token out of the address, so that it is neither on the screen nor in a bookmark. */
export async function takeTokenFromAddress() {
  const [, kind, secret = ''] = /^#(token|ticket)=(.*)$/.exec(location.hash) ?? [];
  if (!kind) return;
  history.replaceState(null, '', lastAddress());
  useToken(secret);
  if (kind === 'ticket') {
    // A ticket that has been used leaves the page locked, and the page then says what to do.
    useToken((await ask('redeem', {}).catch(() => ({ token: '' }))).token);
  }
}

/**
 * @template {keyof Operations} Name
 * @param {Name} operation
 * @param {Operations[Name][0]} input
 * @param {AbortSignal | null} [signal]
 * @returns {Promise<Operations[Name][1]>}
 */
export async function ask(operation, input, signal = null) {
  return JSON.parse(await askText(operation, input, signal));
}

/**
 * The answer's JSON, for what a server has said and must keep its text.
 * @template {keyof Operations} Name
 * @param {Name} operation
 * @param {Operations[Name][0] | string} input It may be JSON already.
 * @param {AbortSignal | null} [signal]
 */
export async function askText(operation, input, signal = null) {
  const response = await fetch(`api/${operation}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`, 'content-type': 'application/json' },
    body: typeof input === 'string' ? input : JSON.stringify(input),
    signal,
  }).catch(() => {
    throw new ApiError('The console does not answer. Is `mcpsel console` still running?', 0);
  });
  const text = await response.text();
  if (response.ok) return text;
  const isJson = response.headers.get('content-type') === 'application/json';
  throw new ApiError(isJson ? asText(asObject(JSON.parse(text)).error) : text, response.status);
}
