// The small parts that several pages have.

/** @import { Attributes, Child } from './dom.js' */
/** @import { IconName } from './icons.js' */
import { h } from './dom.js';
import { icon } from './icons.js';

/** @typedef {'good' | 'bad' | 'warn' | 'quiet'} Tone */

/** @type {Record<string, Tone>} */
const TONES = {
  running: 'good',
  online: 'good',
  ok: 'good',
  starting: 'warn',
  'tool-error': 'warn',
  refused: 'warn',
  failed: 'bad',
  error: 'bad',
  offline: 'bad',
};

/**
 * A state or an outcome.
 * @param {string} word
 * @param {Tone} [tone]
 */
export const badge = (word, tone = TONES[word] ?? 'quiet') => h('span', { class: `badge ${tone}` }, word);

/** @param {string} text */
export const tag = (text) => h('span', { class: 'tag' }, text);

/**
 * A sentence with its `commands` set as code.
 * @param {string} text
 */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h('code', {}, part) : part));

/**
 * @param {IconName} name
 * @param {string} label
 * @param {Attributes} attributes
 */
export const button = (name, label, attributes) =>
  h('button', { type: 'button', class: 'button', ...attributes }, icon(name), label);

/**
 * @param {IconName} name
 * @param {string} label It is shown on hovering, and read by a screen reader.
 * @param {Attributes} attributes
 */
export const iconButton = (name, label, attributes) =>
  h('button', { type: 'button', class: 'button bare', title: label, 'aria-label': label, ...attributes }, icon(name));

/**
 * @param {string} title
 * @param {Child} subtitle
 * @param {...Child} controls
 */
export const heading = (title, subtitle, ...controls) =>
  h(
    'header',
    { class: 'heading' },
    h('div', {}, h('h1', { tabindex: -1 }, title), h('p', { class: 'quiet' }, subtitle)),
    controls.flat(),
  );

/**
 * What a page shows in place of its content: why there is none, and what to do.
 * @param {IconName} name
 * @param {string} title
 * @param {string} advice
 * @param {...Child} more
 */
export const empty = (name, title, advice, ...more) =>
  h('div', { class: 'empty' }, icon(name), h('h2', {}, title), h('p', {}, prose(advice)), more.flat());

/**
 * @param {Tone} tone
 * @param {string} text
 */
export const notice = (tone, text) =>
  h('div', { class: `notice ${tone}` }, icon('warning'), h('div', { class: 'lines' }, prose(text)));

/** @param {string} text */
export const waiting = (text) => h('p', { class: 'waiting', role: 'status' }, h('span', { class: 'spinner' }), text);

/**
 * @param {string} label
 * @param {() => void} onChange
 */
export function searchBox(label, onChange) {
  const input = h('input', { type: 'search', placeholder: label, 'aria-label': label, oninput: onChange });
  return { input, element: h('div', { class: 'search' }, icon('search'), input, h('kbd', {}, '/')) };
}

/**
 * A row of buttons of which one is pressed.
 * @template {string} Choice
 * @param {string} label
 * @param {readonly (readonly [Choice, string])[]} choices Each with its text.
 * @param {Choice} current
 * @param {(choice: Choice) => void} choose
 */
export const segments = (label, choices, current, choose) =>
  h(
    'div',
    { class: 'segments', role: 'group', 'aria-label': label },
    choices.map(([choice, text]) =>
      h('button', { type: 'button', 'aria-pressed': String(choice === current), onclick: () => choose(choice) }, text),
    ),
  );

/**
 * Labelled figures, side by side.
 * @param {readonly (readonly [string, Child])[]} pairs
 */
export const figures = (pairs) =>
  h(
    'dl',
    { class: 'figures' },
    pairs.map(([label, value]) => h('div', {}, h('dt', {}, label), h('dd', {}, value))),
  );

export const toasts = h('div', { class: 'toasts', role: 'status', 'aria-live': 'polite' });

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export function toast(text, tone = 'quiet') {
  /** @type {HTMLElement} */
  const element = h('div', { class: `toast lines ${tone}`, onclick: () => element.remove() }, prose(text));
  toasts.append(element);
  setTimeout(() => element.remove(), tone === 'bad' ? 12_000 : 3000);
}

/**
 * @param {string} label
 * @param {string} text
 */
export function copyButton(label, text) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      toast('Copied.');
    } catch {
      toast('The browser did not allow copying. Select the text instead.', 'bad');
    }
  };
  return iconButton('copy', label, { onclick: copy });
}

/**
 * Opens a panel over the page. Escape, its button or a click beside it closes it.
 * @param {string} title
 * @param {...Child} content
 */
export function openPanel(title, ...content) {
  const close = () => dialog.close();
  /** @type {HTMLDialogElement} */
  const dialog = h(
    'dialog',
    {
      class: 'panel',
      'aria-label': title,
      onclose: () => dialog.remove(),
      onmousedown: (event) => event.target === dialog && close(),
    },
    h('header', {}, h('h2', {}, title), iconButton('close', 'Close', { onclick: close })),
    h('div', { class: 'panel-body' }, ...content),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * The address of a page.
 * @param {string} page
 * @param {Record<string, string>} query
 */
export const addressOf = (page, query) => `#/${page}?${new URLSearchParams(query)}`;
