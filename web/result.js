// What a server answered: text, JSON, pictures and sounds. Its links are shown, and never followed or loaded.

/** @import { Child } from './dom.js' */
/** @import { Answer, JsonObject } from './types.js' */
import { h, patch, replace } from './dom.js';
import { size } from './format.js';
import { asList, asObject, asText, isEqual, parse, pretty } from './json.js';
import { badge, copyButton, segments } from './widgets.js';

/** A browser takes seconds to lay out more. The copy button still has all of it. */
const LONGEST_SHOWN = 200_000;
const LONGEST_COLOURED = 50_000;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;

/**
 * @param {string} text
 * @param {Child} [shown]
 */
export function textBlock(text, shown = text.slice(0, LONGEST_SHOWN)) {
  const isCut = text.length > LONGEST_SHOWN;
  return h(
    'div',
    { class: 'block' },
    h('pre', { tabindex: 0 }, shown),
    copyButton('Copy', text),
    isCut && h('p', { class: 'hint' }, `This is the start of ${size(text.length)}. Copy it to get the rest.`),
  );
}

/** @param {unknown} value */
export function jsonBlock(value) {
  const text = pretty(value);
  if (text.length > LONGEST_COLOURED) return textBlock(text);
  /** @param {string} token */
  const kindOf = (token) => (token.endsWith(':') ? 'key' : token.startsWith('"') ? 'string' : 'literal');
  const parts = text.split(JSON_TOKEN).map((part, at) => (at % 2 ? h('span', { class: kindOf(part) }, part) : part));
  return textBlock(text, parts);
}

/**
 * The object or array that a text is, if it is one.
 * @param {string} text
 */
function jsonIn(text) {
  try {
    return /^\s*[[{]/.test(text) ? parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} text */
function textOrJson(text) {
  const value = jsonIn(text);
  return value === undefined ? textBlock(text) : jsonBlock(value);
}

/**
 * @param {string} type
 * @param {string} base64
 */
function media(type, base64) {
  const src = `data:${type};base64,${base64}`;
  if (/^image\/[\w.+-]+$/.test(type)) return h('img', { class: 'picture', src, alt: 'A picture from the server' });
  if (/^audio\/[\w.+-]+$/.test(type)) return h('audio', { src, controls: true });
  const about = `${size(Math.floor((base64.length * 3) / 4))} of ${type || 'binary data'}, in base64:`;
  return h('div', { class: 'stack tight' }, h('p', { class: 'hint' }, about), textBlock(base64));
}

/** @param {JsonObject} contents */
function resource(contents) {
  const body = 'blob' in contents ? media(asText(contents.mimeType), asText(contents.blob)) : undefined;
  const caption = h('code', { class: 'hint' }, asText(contents.uri));
  return h('div', { class: 'stack tight' }, caption, body ?? textOrJson(asText(contents.text)));
}

/** @param {unknown} given */
function content(given) {
  const block = asObject(given);
  switch (block.type) {
    case 'text':
      return textOrJson(asText(block.text));
    case 'image':
    case 'audio':
      return media(asText(block.mimeType), asText(block.data));
    case 'resource':
      return resource(asObject(block.resource));
    case 'resource_link':
      return h('p', {}, asText(block.name), ' ', h('code', {}, asText(block.uri)));
    default:
      return jsonBlock(given);
  }
}

/**
 * The parts of a tool's result, a resource or a prompt.
 * @param {JsonObject} result
 */
function parts(result) {
  const structured = result.structuredContent;
  // Servers are told to repeat a structured result as text.
  const isRepeated = asList(result.content).some((block) => isEqual(jsonIn(asText(asObject(block).text)), structured));
  const messages = asList(result.messages).map(asObject);
  return [
    ...asList(result.content).map(content),
    ...(structured === undefined || isRepeated ? [] : [jsonBlock(structured)]),
    ...asList(result.contents).map(asObject).map(resource),
    ...messages.map((it) => h('div', { class: 'stack tight' }, h('h4', {}, asText(it.role)), content(it.content))),
  ];
}

/**
 * @param {Answer} answer
 * @param {string} [took]
 */
export function answerView({ result, error }, took) {
  const isError = error !== undefined;
  const outcome = isError ? 'error' : asObject(result).isError === true ? 'tool-error' : 'ok';
  const [head, body] = [h('div', { class: 'row spread' }), h('div', { class: 'stack' })];
  const views = /** @type {const} */ ([
    ['content', 'Content'],
    ['raw', 'Raw'],
  ]);
  /** @param {'content' | 'raw'} view */
  const show = (view) => {
    const title = h(
      'div',
      { class: 'row' },
      h('h3', {}, 'Result'),
      badge(outcome),
      h('span', { class: 'quiet' }, took),
    );
    patch(head, title, segments('Show', views, view, show));
    const readable = () => (isError ? [textBlock(asText(asObject(error).message))] : parts(asObject(result)));
    const shown = view === 'content' ? readable() : [];
    replace(body, shown.length > 0 ? shown : jsonBlock(isError ? error : result));
  };
  show('content');
  return [head, body];
}
