// JSON from servers: keeping its text, and looking into it without trusting its shape.

/** @import { JsonObject } from './types.js' */

/** These are newer than the type checker's library, and than some browsers. */
const exact = /** @type {{ rawJSON?: (text: string) => unknown, isRawJSON?: (it: unknown) => boolean }} */ (JSON);

/** What the console shows in place of a secret. */
export const HIDDEN = '***';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
/** Without a limit, the indentation of deep JSON would grow with the square of its size. */
const DEEPEST_INDENT = 30;

/**
 * A number such as `1.10` or a 64-bit id keeps its text when it is shown or sent again.
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepText = (_key, value, { source } = {}) =>
    typeof value === 'number' && source && source !== String(value) && exact.rawJSON ? exact.rawJSON(source) : value;
  return JSON.parse(text, keepText);
}

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2) ?? '';

/** @param {string} token */
const depthChange = (token) => Number(token === '{' || token === '[') - Number(token === '}' || token === ']');

/**
 * The same JSON with one value on each line. Only the white space between its tokens changes.
 * @param {string} json
 */
export function indented(json) {
  let [text, depth, wasOpened] = ['', 0, false];
  for (const [token] of json.matchAll(TOKEN)) {
    const change = depthChange(token);
    const newLine = (/** @type {number} */ at) => `\n${'  '.repeat(Math.min(at, DEEPEST_INDENT))}`;
    if (change < 0) text += wasOpened ? '' : newLine(depth - 1);
    else if (wasOpened) text += newLine(depth);
    text += token === ',' ? `,${newLine(depth)}` : token === ':' ? ': ' : token;
    [depth, wasOpened] = [depth + change, change > 0];
  }
  return text;
}

/**
 * The text of each of an object's values, by its key. Anything but an object has none.
 * @param {string} json
 */
export function membersOf(json) {
  /** @type {Map<string, string>} */
  const members = new Map();
  if (!/^\s*\{/.test(json)) return members;
  let [depth, previous, key, start] = [0, '', '', -1];
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (depth === 1 && token === ':') [key, start] = [JSON.parse(previous), index + 1];
    if (depth === 1 && start >= 0 && (token === ',' || token === '}'))
      members.set(key, json.slice(start, index).trim());
    [depth, previous] = [depth + depthChange(token), token];
  }
  return members;
}

/**
 * @param {unknown} value
 * @returns {value is JsonObject}
 */
export function isObject(value) {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !exact.isRawJSON?.(value);
}

/** @type {(value: unknown) => JsonObject} */
export const asObject = (value) => (isObject(value) ? value : {});

/** @type {(value: unknown) => unknown[]} */
export const asList = (value) => (Array.isArray(value) ? value : []);

/** @type {(value: unknown) => string} */
export const asText = (value) => (typeof value === 'string' ? value : '');

/**
 * The order of keys does not count.
 * @param {unknown} a
 * @param {unknown} b
 * @returns {boolean}
 */
export function isEqual(a, b) {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, at) => isEqual(item, b[at]));
  }
  if (isObject(a) && isObject(b)) {
    const keys = Object.keys(a);
    return keys.length === Object.keys(b).length && keys.every((key) => isEqual(a[key], b[key]));
  }
  return JSON.stringify(a) === JSON.stringify(b);
}
