// This tab's calls to servers. They belong to no page, so one goes on while the user is elsewhere or reloads.

/** @import { Pending, Progress } from './types.js' */
import { ApiError, ask, askText, messageOf } from './api.js';
import { membersOf } from './json.js';
import { toast } from './widgets.js';

/**
 * What is called. Each has at most one request at a time.
 * @typedef {object} Target
 * @property {string} address That of its form, which also identifies it.
 * @property {string} server
 * @property {string} name
 */

/**
 * @typedef {{ kind: 'pending', id?: string, progress?: Progress | null, wantsCancel?: boolean }
 *   | { kind: 'answered', json: string, ms: number }
 *   | { kind: 'failed', why: string }
 *   | { kind: 'cancelled' }} State
 */
/** @typedef {Target & { began: number, state: State }} Request */

const STORAGE_KEY = 'mcpsel-requests';
const MOST_ENDED_KEPT = 20;
const RETRY_MS = 1000;

/** @type {Request[]} The oldest first. */
let requests = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '[]');
let isFollowing = false;
/** @type {() => string | undefined} */
let watcher = () => undefined;

export const pendingRequests = () => requests.filter(({ state }) => state.kind === 'pending');

/** @param {string} address */
export const requestAt = (address) => requests.find((request) => request.address === address);

/** @param {Request} request */
const idOf = ({ state }) => (state.kind === 'pending' ? state.id : undefined);

/**
 * Runs `show` at each change, in place of the previous one.
 * @param {typeof watcher} show It returns the address of the form that is on the screen, if any is.
 */
export function watchRequests(show) {
  watcher = show;
}

/** @type {(request: Request, state: State) => void} */
function enter(request, state) {
  request.state = state;
  const forgotten = requests.filter((it) => it.state.kind !== 'pending' && it !== request).slice(0, -MOST_ENDED_KEPT);
  requests = requests.filter((it) => !forgotten.includes(it));
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(requests.filter(idOf)));
  const isElsewhere = watcher() !== request.address;
  const subject = `\`${request.name}\` on ${request.server}`;
  if (isElsewhere && state.kind === 'answered') toast(`${subject} has answered.`);
  if (isElsewhere && state.kind === 'failed') toast(`${subject} has failed: ${state.why}`, 'bad');
}

/**
 * @param {Request} request
 * @param {string} json What the console says of it.
 */
function learn(request, json) {
  /** @type {Partial<Pending> & { failure?: string, cancelled?: true }} */
  const { pending: id, progress = null, failure, cancelled } = JSON.parse(json);
  if (id) enter(request, { ...request.state, kind: 'pending', id, progress });
  else if (failure) enter(request, { kind: 'failed', why: failure });
  else if (cancelled) enter(request, { kind: 'cancelled' });
  else enter(request, { kind: 'answered', json, ms: Date.now() - request.began });
}

/** One connection serves all pending requests. */
async function follow() {
  if (isFollowing) return;
  isFollowing = true;
  for (let asked = requests.filter(idOf); asked.length > 0; asked = requests.filter(idOf)) {
    try {
      const states = membersOf(await askText('follow', { ids: asked.flatMap((it) => idOf(it) ?? []) }));
      for (const request of asked) learn(request, states.get(idOf(request) ?? '') ?? '');
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) {
        for (const request of asked) enter(request, { kind: 'failed', why: 'The console was ended during the call.' });
      }
      // The call may well go on, as when an SSH tunnel has dropped.
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  isFollowing = false;
}

/**
 * @param {Target} target
 * @param {() => Promise<string>} send
 */
export async function startRequest(target, send) {
  if (requestAt(target.address)?.state.kind === 'pending') return;
  /** @type {Request} */
  const request = { ...target, began: Date.now(), state: { kind: 'pending' } };
  requests = [...requests.filter(({ address }) => address !== target.address), request];
  watcher();
  try {
    learn(request, await send());
  } catch (error) {
    enter(request, { kind: 'failed', why: messageOf(error) });
  }
  if (request.state.kind === 'pending' && request.state.wantsCancel) cancelRequest(request.address);
  follow();
}

/** A request that has no id yet is cancelled once it has. @param {string} address */
export function cancelRequest(address) {
  const state = requestAt(address)?.state;
  if (state?.kind !== 'pending') return;
  state.wantsCancel = true;
  if (state.id) ask('cancel', { id: state.id }).catch((error) => toast(messageOf(error), 'bad'));
}

follow();
