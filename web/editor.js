// A request's arguments, as a form or as JSON. Each edit goes into the draft, from which the editor is built.

/** @import { Draft } from './drafts.js' */
/** @import { Field } from './fields.js' */
import { ask } from './api.js';
import { h, patch, replace } from './dom.js';
import { draftOf, forgetDraft, keepDraft } from './drafts.js';
import { focusWithin, jsonField, rootField, withParts } from './fields.js';
import { asList, asObject, HIDDEN, indented, isEqual, isObject, parse, pretty } from './json.js';
import { button, prose, segments, toast } from './widgets.js';

const MODES = /** @type {const} */ ([
  ['form', 'Form'],
  ['json', 'JSON'],
]);
const MASKED = '`***` stands for a secret that the recording does not have. Fill in the real value.';

/** @type {WeakMap<Element, HTMLElement>} The message under each marked field. */
const marks = new WeakMap();
let markCount = 0;

/** A field keeps its first mark. @type {(element: HTMLElement, message: string) => void} */
function mark(element, message) {
  if (marks.has(element)) return;
  const note = h('span', { class: 'fault', id: `fault-${++markCount}`, role: 'alert' }, prose(message));
  marks.set(element, note);
  element.setAttribute('aria-invalid', 'true');
  element.setAttribute('aria-describedby', note.id);
  element.after(note);
}

/** @param {Element} element */
function unmark(element) {
  marks.get(element)?.remove();
  marks.delete(element);
  element.removeAttribute('aria-invalid');
  element.removeAttribute('aria-describedby');
}

/** Whether nothing of `part` is missing from `whole`. @type {(whole: unknown, part: unknown) => boolean} */
function includes(whole, part) {
  if (Array.isArray(part)) return part.every((item, at) => includes(asList(whole)[at], item));
  if (isObject(part)) return Object.entries(part).every(([key, value]) => includes(asObject(whole)[key], value));
  return isEqual(whole, part);
}

/**
 * The form for a draft, if what it would send `fits` those arguments.
 * @type {(schema: unknown, draft: Draft, fits: typeof isEqual) => Field | undefined}
 */
function formFor(schema, { text, unparsed }, fits) {
  const value = text.trim() === '' ? undefined : parse(text);
  const none = () => ({ element: h('p', { class: 'quiet' }, 'It names no arguments.'), read: () => ({}) });
  const form = rootField(schema, value, unparsed) ?? none();
  return value === undefined || isEqual(value, {}) || fits(form.read(), value) ? form : undefined;
}

/** @param {string} text */
function jsonView(text) {
  const field = jsonField({ 'aria-label': 'Arguments as JSON', class: 'mono tall', spellcheck: 'false' }, text);
  const fault = () => field.fault() ?? (isObject(field.read() ?? {}) ? undefined : 'This must be a JSON object.');
  return { ...field, fault };
}

/**
 * @param {unknown} schema
 * @param {string} key The draft's.
 * @param {string} [recorded] The arguments of a recorded call, to start from.
 */
export function editor(schema, key, recorded) {
  /** @type {Draft} */
  const blank = { mode: 'form', text: indented(recorded ?? ''), unparsed: [] };
  const switcher = h('div', { class: 'row spread' });
  const holder = h('div', { class: 'stack tight', oninput: edited, onchange: edited, onclick: edited });
  let draft = draftOf(key) ?? blank;
  /** @type {Field} */
  let root;

  /** @param {Draft} wanted */
  function show(wanted, fits = isEqual) {
    const form = wanted.mode === 'form' ? formFor(schema, wanted, fits) : undefined;
    [root, draft] = [form ?? jsonView(wanted.text), { ...wanted, mode: form ? 'form' : 'json' }];
    replace(holder, root.element);
    const reset = button('restart', 'Reset', { class: 'button plain', onclick: startOver });
    const controls = h('div', { class: 'row' }, reset, segments('Edit as', MODES, draft.mode, switchTo));
    patch(switcher, h('h3', {}, 'Arguments'), controls);
  }

  /** @returns {Draft} */
  function typed() {
    if (root.element instanceof HTMLTextAreaElement) return { ...draft, text: root.element.value };
    const faulty = withParts(root).map(({ field }) => field.fault?.() && field.read());
    return { mode: 'form', text: pretty(root.read()), unparsed: faulty.filter((it) => typeof it === 'string') };
  }

  /** @param {Event} event */
  function edited({ type, target }) {
    // The only clicks that edit are those that add or remove a part.
    if (!(target instanceof Element) || (type === 'click' && !target.closest('button'))) return;
    for (const marked of holder.querySelectorAll('[aria-invalid]')) {
      if (type === 'click' || (type === 'input' && marked.contains(target))) unmark(marked);
    }
    keepDraft(key, typed());
  }

  function startOver() {
    forgetDraft(key);
    show(blank);
  }

  /** @param {Draft['mode']} mode */
  function switchTo(mode) {
    if (mode === draft.mode) return;
    const fault = mode === 'form' && root.fault?.();
    if (fault) {
      mark(root.element, fault);
      return root.element.focus();
    }
    show({ ...typed(), mode });
    keepDraft(key, draft);
    if (draft.mode !== mode) toast('The form cannot hold exactly these arguments, so they stay JSON.');
  }

  /** The arguments as JSON, if they may be sent. If not, the fields at fault are marked and the first is focused. */
  async function checked() {
    const [fields, text] = [withParts(root), draft.mode === 'json' ? typed().text : JSON.stringify(root.read())];
    const json = text?.trim() || '{}';
    for (const marked of holder.querySelectorAll('[aria-invalid]')) unmark(marked);
    for (const { field } of fields) {
      const isMasked = recorded !== undefined && !field.parts && pretty(field.read()).includes(HIDDEN);
      const fault = field.fault?.() ?? (isMasked && MASKED);
      if (fault) mark(field.element, fault);
    }
    const violations = draft.mode === 'form' ? await ask('check', { schema, arguments: parse(json) }) : [];
    for (const { pointer, message } of violations) {
      const nearest = fields.findLast((it) => `${pointer}/`.startsWith(`${it.pointer}/`));
      const inside = pointer.slice(nearest?.pointer.length).slice(1);
      mark((nearest?.field ?? root).element, inside ? `At \`${inside}\`: ${message}` : message);
    }
    const first = holder.querySelector('[aria-invalid]');
    if (first instanceof HTMLElement) focusWithin(first);
    return first || violations.length > 0 ? undefined : json;
  }

  // A half-filled form has parts that its JSON lacks, such as an empty item, so it may not come back exactly.
  show(draft, draft === blank ? isEqual : includes);
  return { element: h('div', { class: 'stack' }, switcher, holder), checked };
}
