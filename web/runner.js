// A form for one request, with its Run button and its answer.

/** @import { Answer } from './types.js' */
import { messageOf } from './api.js';
import { h, patch, replace } from './dom.js';
import { jsonField, rootField } from './fields.js';
import { duration } from './format.js';
import { isEqual, isObject } from './json.js';
import { answerView } from './result.js';
import { button, notice, segments, toast, waiting } from './widgets.js';

/** @typedef {'form' | 'json'} Mode */

/**
 * The arguments, as a form or as JSON. Arguments that the form cannot hold exactly stay JSON, so none is lost.
 * @param {unknown} schema
 * @param {unknown} given
 */
function editor(schema, given) {
  const [switcher, holder] = [h('div', { class: 'row spread' }), h('div')];
  /** @type {() => unknown} */
  let read = () => ({});

  /** @param {unknown} value */
  const formFor = (value) => {
    const none = { element: h('p', { class: 'quiet' }, 'It names no arguments.'), read: () => ({}) };
    const form = rootField(schema, value) ?? none;
    return value === undefined || isEqual(value, {}) || isEqual(form.read(), value) ? form : undefined;
  };

  /** @type {(wanted: Mode, value: unknown) => Mode} */
  const show = (wanted, value) => {
    const form = wanted === 'form' ? formFor(value) : undefined;
    const shown =
      form ?? jsonField({ 'aria-label': 'Arguments as JSON', class: 'mono tall', spellcheck: 'false' }, value);
    const mode = form ? 'form' : 'json';
    read = shown.read;
    replace(holder, shown.element);
    /** @param {Mode} choice */
    const choose = (choice) => {
      const isSound = mode === 'form' || /** @type {HTMLTextAreaElement} */ (shown.element).reportValidity();
      if (choice !== mode && isSound && show(choice, read()) !== choice) {
        toast('The form cannot hold exactly these arguments, so they stay JSON.');
      }
    };
    const modes = /** @type {const} */ ([
      ['form', 'Form'],
      ['json', 'JSON'],
    ]);
    patch(switcher, h('h3', {}, 'Arguments'), segments('Edit as', modes, mode, choose));
    return mode;
  };

  show('form', given);
  return { element: h('div', { class: 'stack' }, switcher, holder), read: () => read() ?? {} };
}

/**
 * Ctrl-Enter runs the form, in it or on the heading beside it.
 * @param {Event} event
 */
export function runOnShortcut(event) {
  if (event instanceof KeyboardEvent && event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    /** @type {Element} */ (event.currentTarget).parentElement?.querySelector('form')?.requestSubmit();
  }
}

/**
 * @param {object} request
 * @param {string} request.verb The button's text.
 * @param {unknown} [request.schema] Without one, there is no form.
 * @param {unknown} [request.given] The arguments to start from.
 * @param {(input: unknown, signal: AbortSignal) => Promise<Answer>} request.send
 */
export function runner({ verb, schema, given, send }) {
  const input = schema === undefined ? undefined : editor(schema, given);
  const output = h('section', { class: 'stack output', 'aria-label': 'Result' });
  const submit = button('start', verb, { type: 'submit', class: 'button primary' });
  const cancel = button('stop', 'Cancel', { hidden: true, onclick: () => running?.abort() });
  /** @type {AbortController | undefined} */
  let running;

  /** @param {Event} event */
  const run = async (event) => {
    event.preventDefault();
    if (running) return;
    const value = input?.read() ?? {};
    if (!isObject(value)) return replace(output, notice('bad', 'The arguments must be a JSON object.'));
    running = new AbortController();
    const [began, { signal }] = [performance.now(), running];
    [submit.ariaDisabled, cancel.hidden] = ['true', false];
    replace(output, waiting('Waiting for the server…'));
    try {
      replace(output, answerView(await send(value, signal), duration(performance.now() - began)));
    } catch (error) {
      replace(output, signal.aborted ? notice('warn', 'The request was cancelled.') : notice('bad', messageOf(error)));
    }
    if (document.activeElement === cancel) submit.focus();
    [submit.ariaDisabled, cancel.hidden, running] = [null, true, undefined];
    output.firstElementChild?.scrollIntoView({ block: 'nearest' });
  };

  const shortcut = h('span', { class: 'quiet shortcut' }, h('kbd', {}, 'Ctrl'), ' ', h('kbd', {}, 'Enter'));
  const form = h(
    'form',
    { class: 'stack', onsubmit: run, onkeydown: runOnShortcut },
    input?.element,
    h('div', { class: 'row' }, submit, cancel, input && shortcut),
  );
  return [form, output];
}
