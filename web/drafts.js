// What the user has typed into each form. It lasts as long as the tab, and is never sent anywhere by itself.

/**
 * @typedef {object} Draft
 * @property {'form' | 'json'} mode
 * @property {string} text The arguments as JSON. In the JSON view it is whatever was typed.
 * @property {string[]} unparsed The strings in `text` that stand for what was typed into a field and is not JSON.
 */

/** @type {Map<string, Draft>} This also has the drafts that are too large for the browser's storage. */
const drafts = new Map();

/** @param {string} key */
const storageKey = (key) => `mcpsel-draft/${key}`;

/** @type {(key: string) => Draft | undefined} */
export const draftOf = (key) =>
  drafts.get(key) ?? JSON.parse(sessionStorage.getItem(storageKey(key)) ?? 'null') ?? undefined;

/** @param {string} key */
export function forgetDraft(key) {
  drafts.delete(key);
  sessionStorage.removeItem(storageKey(key));
}

/** A large draft would fill the storage, in which the token and the address need room too. */
const LARGEST_STORED = 200_000;

/** @type {(key: string, draft: Draft) => void} */
export function keepDraft(key, draft) {
  forgetDraft(key);
  drafts.set(key, draft);
  if (draft.text.length <= LARGEST_STORED) sessionStorage.setItem(storageKey(key), JSON.stringify(draft));
}
