// A form for one request, with its Run button, its progress and its answer.

/** @import { Request, State, Target } from './requests.js' */
import { messageOf } from './api.js';
import { h, patch, replace } from './dom.js';
import { editor } from './editor.js';
import { duration } from './format.js';
import { asText } from './json.js';
import { cancelRequest, requestAt, startRequest } from './requests.js';
import { answerView } from './result.js';
import { button, notice, toast, waiting } from './widgets.js';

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

/** A quick call ends before a double click does, or before a held key repeats. @param {Event} event */
export function ignoreRepeat(event) {
  const isHeld = event instanceof KeyboardEvent && event.key === 'Enter' && event.repeat;
  const isNewLine = isHeld && event.target instanceof HTMLTextAreaElement && !event.ctrlKey && !event.metaKey;
  if ((isHeld && !isNewLine) || (event instanceof MouseEvent && event.detail > 1)) event.preventDefault();
  return event.defaultPrevented;
}

/** How long a request has taken, and how far the server says that it is. @param {Request} request */
export function progressOf({ began, state }) {
  const { progress, total, message } = (state.kind === 'pending' && state.progress) || {};
  const hasTotal = typeof progress === 'number' && typeof total === 'number' && total > 0;
  const steps = hasTotal ? `${progress} of ${total}` : typeof progress === 'number' && `at ${progress}`;
  return {
    words: [`${Math.floor((Date.now() - began) / 1000)} s`, steps, asText(message)].filter(Boolean).join(' · '),
    bar: hasTotal && h('progress', { value: progress, max: total, 'aria-label': 'Progress' }),
  };
}

/** @param {Exclude<State, { kind: 'pending' }>} state */
function endView(state) {
  if (state.kind === 'answered') return answerView(state.json, duration(state.ms));
  return state.kind === 'failed' ? notice('bad', state.why) : notice('warn', 'The request was cancelled.');
}

/**
 * @typedef {object} Recipe
 * @property {string} verb The button's text.
 * @property {unknown} [schema] Without one, there is no form.
 * @property {string | undefined} [recorded] The arguments to start from, as JSON.
 * @property {(json: string) => Promise<string>} send
 */

/**
 * `update` shows the request as it is now.
 * @param {Target} target
 * @param {Recipe} recipe
 */
export function runner(target, { verb, schema, recorded, send }) {
  const input = schema === undefined ? undefined : editor(schema, target.address, recorded);
  const output = h('section', { class: 'stack output', 'aria-label': 'Result' });
  const submit = button('start', verb, { type: 'submit', class: 'button primary', onclick: ignoreRepeat });
  const cancel = button('stop', 'Cancel', { hidden: true, onclick: () => cancelRequest(target.address) });
  /** @type {State | undefined} */
  let shown;
  let isStarting = false;

  function update() {
    const request = requestAt(target.address);
    const [state, wasPending] = [request?.state, shown?.kind === 'pending'];
    const isPending = state?.kind === 'pending';
    if (!isPending && document.activeElement === cancel) submit.focus();
    [submit.ariaDisabled, cancel.hidden] = [isPending ? 'true' : null, !isPending];
    if (request && isPending) {
      const [{ words, bar }, hadNoBar] = [progressOf(request), !output.querySelector('progress')];
      patch(output, waiting('Waiting for the server…'), bar, h('p', { class: 'hint' }, words));
      if (bar && hadNoBar && form.contains(document.activeElement)) output.scrollIntoView({ block: 'nearest' });
    } else if (state && state.kind !== 'pending' && state !== shown) {
      replace(output, endView(state));
      if (wasPending) output.firstElementChild?.scrollIntoView({ block: 'nearest' });
    }
    shown = state;
  }

  /** @param {Event} event */
  async function run(event) {
    event.preventDefault();
    if (isStarting || shown?.kind === 'pending') return;
    isStarting = true;
    // The last answer must not pass for that of these arguments.
    replace(output);
    try {
      const json = input ? await input.checked() : '{}';
      if (json !== undefined) startRequest(target, () => send(json));
    } catch (error) {
      toast(messageOf(error), 'bad');
    }
    isStarting = false;
  }

  const shortcut = h('span', { class: 'quiet shortcut' }, h('kbd', {}, 'Ctrl'), ' ', h('kbd', {}, 'Enter'));
  const form = h(
    'form',
    { class: 'stack', novalidate: true, onsubmit: run, onkeydown: runOnShortcut },
    input?.element,
    h('div', { class: 'row' }, submit, cancel, input && shortcut),
  );
  update();
  return { elements: [form, output], update };
}
