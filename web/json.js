// JSON from servers: reading it without loss, and looking into it without trusting its shape.

/** @import { JsonObject } from './types.js' */

/** These are newer than the type checker's library, and than some browsers. */
const exact = /** @type {{ rawJSON?: (text: string) => unknown, isRawJSON?: (it: unknown) => boolean }} */ (JSON);

/**
 * An integer such as a 64-bit id keeps all its digits when it is shown or sent again.
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepDigits = (_key, value, context) => {
    const isInexact = Number.isInteger(value) && !Number.isSafeInteger(value);
    return isInexact && exact.rawJSON && context?.source ? exact.rawJSON(context.source) : value;
  };
  return JSON.parse(text, keepDigits);
}

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2) ?? '';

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
