// What a server answered: text, JSON, pictures and sounds. Its links are shown, and never followed or loaded.

/** @import { Child } from './dom.js' */
/** @import { Answer, JsonObject } from './types.js' */
import { h, patch, replace } from './dom.js';
import { size } from './format.js';
import { asList, asObject, asText, indented, membersOf } from './json.js';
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

/** It is laid out for reading, and the copy button has it as it came. @param {string} json */
export function jsonBlock(json) {
  if (json.length > LONGEST_SHOWN) return textBlock(json);
  const text = indented(json);
  /** @param {string} token */
  const kindOf = (token) => (token.endsWith(':') ? 'key' : token.startsWith('"') ? 'string' : 'literal');
  const coloured = () =>
    text.split(JSON_TOKEN).map((part, at) => (at % 2 ? h('span', { class: kindOf(part) }, part) : part));
  return textBlock(json, text.length > LONGEST_COLOURED ? text : coloured());
}

/** Whether a text is a JSON object or array. @param {string} text */
function isJson(text) {
  try {
    return /^\s*[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

/** @param {string} text */
const textOrJson = (text) => (isJson(text) ? jsonBlock(text) : textBlock(text));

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
      return h('p', { class: 'hint' }, 'Raw shows a part of an unknown type.');
  }
}

/**
 * The parts of a tool's result, a resource or a prompt.
 * @param {JsonObject} result
 * @param {string | undefined} structured Its `structuredContent`, as JSON.
 */
function parts(result, structured) {
  const texts = asList(result.content).map((block) => asText(asObject(block).text));
  // Servers are told to repeat a structured result as text.
  const isRepeated = structured !== undefined && texts.filter(isJson).map(indented).includes(indented(structured));
  const messages = asList(result.messages).map(asObject);
  return [
    ...asList(result.content).map(content),
    ...(structured === undefined || isRepeated ? [] : [jsonBlock(structured)]),
    ...asList(result.contents).map(asObject).map(resource),
    ...messages.map((it) => h('div', { class: 'stack tight' }, h('h4', {}, asText(it.role)), content(it.content))),
  ];
}

/**
 * @param {string} json An `Answer`.
 * @param {string} [took]
 */
export function answerView(json, took) {
  /** @type {Answer} */
  const { result, error, advice } = JSON.parse(json);
  const raw = membersOf(json).get(error === undefined ? 'result' : 'error') ?? '';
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
    const readable = () =>
      isError
        ? [textBlock(asText(asObject(error).message))]
        : parts(asObject(result), membersOf(raw).get('structuredContent'));
    const shown = view === 'content' ? readable() : [];
    replace(body, shown.length > 0 ? shown : jsonBlock(raw));
  };
  show('content');
  return advice === undefined ? [head, body] : [head, body, h('p', { class: 'hint' }, advice)];
}
