// The fields of a form that is made from a JSON Schema. One that is optional and untouched reads as `undefined`,
// and is left out. One whose text is not a number, or not JSON, reads as that text and has a fault.

/** @import { Attributes } from './dom.js' */
/** @import { Shape } from './schema.js' */
import { h, replace } from './dom.js';
import { asList, asObject, asText, HIDDEN, isEqual, parse, pretty } from './json.js';
import { shapeOf, variantLabel } from './schema.js';
import { button, iconButton } from './widgets.js';

/**
 * @typedef {object} Field
 * @property {HTMLElement} element
 * @property {() => unknown} read
 * @property {() => string | undefined} [fault] Why what it has is no value. The schema is checked later.
 * @property {() => [string | undefined, Field | undefined][]} [parts] Each with its key or index, if it has one.
 */

/**
 * Where a field stands in its form.
 * @typedef {object} Slot
 * @property {unknown} root The whole schema, for `$ref`.
 * @property {string} path Its name for a screen reader, such as `filter.tags[0]`.
 * @property {boolean} isRequired
 * @property {boolean} usesDefaults It is false within given arguments, in which a field may have been emptied.
 * @property {string[]} unparsed The given strings that stand for the text of a field with a fault.
 * @property {number} depth
 * @property {{ fields: number }} budget
 */

/** A schema can require itself. Past either limit, a part of the form is built only when it is asked for. */
const DEEPEST_BUILT = 8;
const MOST_FIELDS_BUILT = 500;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

/** What a slot has for a part that the user has just added. */
const fresh = () => ({ usesDefaults: true, depth: 0, budget: { fields: MOST_FIELDS_BUILT } });

/** A value with a secret masked in it must not be sent. @param {unknown} value */
const isMasked = (value) => pretty(value).includes(HIDDEN);

/** @type {(slot: Slot, value: unknown) => string | undefined} */
const missing = (slot, value) => (slot.isRequired && value === undefined ? 'This is required.' : undefined);

/** @type {(slot: Slot, value: unknown) => string} */
const typedText = (slot, value) => slot.unparsed.find((text) => text === value) ?? pretty(value);

/**
 * The field and all those within it, each with its JSON pointer. The outer ones come first.
 * @type {(field: Field, pointer?: string) => { field: Field, pointer: string }[]}
 */
export function withParts(field, pointer = '') {
  const within = (field.parts?.() ?? []).flatMap(([key, part]) => {
    const step = key === undefined ? '' : `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
    return part ? withParts(part, pointer + step) : [];
  });
  return [{ field, pointer }, ...within];
}

/**
 * @param {unknown} root
 * @param {unknown} value
 * @param {string[]} unparsed
 */
export function rootField(root, value, unparsed) {
  const slot = { root, path: '', isRequired: true, unparsed, ...fresh() };
  const shape = shapeOf(root, root, true);
  return shape.kind === 'object' || shape.kind === 'union' ? field(shape, slot, value) : undefined;
}

/**
 * @param {Shape} shape
 * @param {Slot} outer
 * @param {unknown} given
 * @returns {Field}
 */
function field(shape, outer, given) {
  const slot = { ...outer, depth: outer.depth + 1 };
  const takesDefault = given === undefined && slot.isRequired && slot.usesDefaults && !isMasked(shape.schema.default);
  const value = takesDefault ? shape.schema.default : given;
  const isAffordable = slot.depth <= DEEPEST_BUILT && slot.budget.fields-- > 0;
  if (!isAffordable && (shape.kind === 'object' || shape.kind === 'union')) return onRequest(shape, slot, undefined);
  switch (shape.kind) {
    case 'text':
      return textField(shape, slot, value);
    case 'number':
      return numberField(shape, slot, value);
    case 'choice':
      return choiceField(shape, slot, value);
    case 'list':
      return listField(shape, slot, value);
    case 'union':
      return unionField(shape, slot, value);
    case 'object':
      return slot.isRequired ? objectField(shape, slot, value) : onRequest(shape, slot, value);
    default:
      return jsonField(controlAttributes(shape, slot, 'Any JSON'), typedText(slot, value));
  }
}

/**
 * @param {Shape} shape
 * @param {Slot} slot
 * @returns {Attributes}
 */
function controlAttributes({ schema }, slot, hint = '') {
  const usual = schema.default ?? undefined;
  const placeholder = usual === undefined ? hint : `Default: ${asText(usual) || JSON.stringify(usual)}`;
  return {
    'aria-label': slot.path,
    required: slot.isRequired,
    placeholder,
    spellcheck: 'false',
    autocapitalize: 'off',
  };
}

/** @type {(shape: Shape, slot: Slot, value: unknown) => Field} */
function textField(shape, slot, value) {
  const element = h('textarea', { rows: 1, ...controlAttributes(shape, slot, asText(shape.schema.format)) });
  element.value = asText(value);
  const read = () => element.value || undefined;
  return { element, read, fault: () => missing(slot, read()) };
}

/** @type {(shape: Shape, slot: Slot, value: unknown) => Field} */
function numberField(shape, slot, value) {
  // A browser's own number field drops the keys that it does not like, which turns `1,5` into 15.
  const element = h('input', { autocomplete: 'off', ...controlAttributes(shape, slot) });
  element.value = typedText(slot, value);
  const asJson = () => element.value.trim().replace(/^(-?)\./, (_, sign) => `${sign}0.`);
  const read = () => {
    if (asJson() === '') return undefined;
    return NUMBER.test(asJson()) ? parse(asJson()) : element.value;
  };
  const advice = 'This is not a number. Write it as in `1500` or `1.5`.';
  return { element, read, fault: () => (typeof read() === 'string' ? advice : missing(slot, read())) };
}

/** @type {(shape: Shape & { kind: 'choice' }, slot: Slot, value: unknown) => Field} */
function choiceField(shape, slot, value) {
  const { placeholder, ...attributes } = controlAttributes(shape, slot, slot.isRequired ? 'Choose…' : 'Not set');
  const isFixed = slot.isRequired && shape.choices.length === 1;
  const element = h(
    'select',
    attributes,
    h('option', { value: '' }, String(placeholder)),
    shape.choices.map((choice, at) => h('option', { value: at }, choice.label)),
  );
  element.selectedIndex = 1 + shape.choices.findIndex((choice) => isFixed || isEqual(choice.value, value));
  const read = () => shape.choices[element.selectedIndex - 1]?.value;
  const advice = '`***` stands for a secret. Switch to JSON, and fill in the real value.';
  return { element, read, fault: () => (isMasked(read()) ? advice : missing(slot, read())) };
}

/**
 * A value as JSON text, which is what any part of a schema falls back to.
 * @param {Attributes} attributes
 * @param {string} text
 */
export function jsonField(attributes, text) {
  const element = h('textarea', { class: 'mono', rows: 2, ...attributes });
  element.value = text;
  /** @type {() => { value?: unknown, fault?: string | undefined }} */
  const parsed = () => {
    if (element.value.trim() === '') return { fault: element.required ? 'This is required.' : undefined };
    try {
      return { value: parse(element.value) };
    } catch (error) {
      return { value: element.value, fault: `This is not JSON: ${error instanceof Error ? error.message : ''}` };
    }
  };
  return { element, read: () => parsed().value, fault: () => parsed().fault };
}

/** @type {(shape: Shape & { kind: 'object' }, slot: Slot, value: unknown) => Field} */
function objectField({ properties, required }, slot, value) {
  const given = new Map(Object.entries(asObject(value)));
  const rows = properties.map(([name, schema]) => {
    const isRequired = required.includes(name);
    const shape = shapeOf(schema, slot.root, isRequired);
    const path = slot.path ? `${slot.path}.${name}` : name;
    const usesDefaults = slot.usesDefaults && value === undefined;
    const part = field(shape, { ...slot, path, isRequired, usesDefaults }, given.get(name));
    const { element } = part;
    const about = asText(shape.schema.description);
    const label = h(
      'span',
      { class: 'field-name' },
      h('code', {}, name),
      h('span', { class: 'quiet optional' }, asText(shape.schema.type)),
      isRequired && h('span', { class: 'required' }, 'required'),
    );
    const tag = element instanceof HTMLDivElement ? 'div' : 'label';
    const row = h(tag, { class: 'field' }, label, about && h('span', { class: 'hint lines' }, about), element);
    return { name, row, part };
  });
  const entries = () => rows.map(({ name, part }) => [name, part.read()]).filter(([, it]) => it !== undefined);
  const element = h('div', { class: slot.path ? 'fields nested' : 'fields' }, ...rows.map(({ row }) => row));
  return {
    element,
    read: () => Object.fromEntries(entries()),
    parts: () => rows.map(({ name, part }) => [name, part]),
  };
}

/** @param {HTMLElement} element */
export function focusWithin(element) {
  const control = element.querySelector('input, textarea, select, button') ?? element;
  if (control instanceof HTMLElement) control.focus();
}

/**
 * An object that is left out until the user adds it.
 * @type {(shape: Shape, slot: Slot, value: unknown) => Field}
 */
function onRequest(shape, slot, value) {
  const element = h('div', { class: 'item' });
  /** @type {Field | undefined} */
  let inner;
  /** @type {(isAdded: boolean, given?: unknown) => void} */
  const show = (isAdded, given) => {
    inner = isAdded ? field(shape, { ...slot, isRequired: true, ...fresh() }, given) : undefined;
    const onclick = () => {
      show(!inner);
      focusWithin(element);
    };
    const add = () => button('add', 'Add', { 'aria-label': `Add ${slot.path}`, onclick });
    replace(element, inner ? [inner.element, iconButton('close', `Remove ${slot.path}`, { onclick })] : add());
  };
  show(value !== undefined, value);
  return { element, read: () => inner?.read(), parts: () => [[undefined, inner]] };
}

/** @type {(shape: Shape & { kind: 'list' }, slot: Slot, value: unknown) => Field} */
function listField(shape, slot, value) {
  /** @type {Set<Field>} */
  const items = new Set();
  let made = 0;
  /** @param {unknown} given */
  const add = (given) => {
    const inner = { ...slot, path: `${slot.path}[${made++}]`, isRequired: true };
    const item = field(shapeOf(shape.item, slot.root, true), { ...inner, ...(given === undefined && fresh()) }, given);
    const remove = () => {
      items.delete(item);
      row.remove();
      more.focus();
    };
    const row = h(
      'div',
      { class: 'item' },
      item.element,
      iconButton('close', `Remove ${inner.path}`, { onclick: remove }),
    );
    items.add(item);
    more.before(row);
    return row;
  };
  const more = button('add', 'Add item', {
    'aria-label': `Add to ${slot.path}`,
    onclick: () => focusWithin(add(undefined)),
  });
  const element = h('div', { class: 'items' }, more);
  asList(value).slice(0, MOST_FIELDS_BUILT).forEach(add);
  const read = () => [...items].map((item) => item.read()).filter((it) => it !== undefined);
  /** An empty item has no index in what is read. @type {Field['parts']} */
  const parts = () => {
    let count = 0;
    return [...items].map((item) => [item.read() === undefined ? '-' : String(count++), item]);
  };
  return { element, read: () => (items.size > 0 || slot.isRequired ? read() : undefined), parts };
}

/** @type {(shape: Shape & { kind: 'union' }, slot: Slot, value: unknown) => Field} */
function unionField({ variants }, slot, value) {
  /** @type {(at: number, given: unknown) => Field | undefined} */
  const build = (at, given) =>
    variants[at] && field(shapeOf(variants[at], slot.root, true), { ...slot, isRequired: true }, given);
  const fitting = variants.findIndex((_, at) => value !== undefined && isEqual(build(at, value)?.read(), value));
  const chosen = slot.isRequired ? Math.max(fitting, 0) : fitting;
  let inner = build(chosen, value);
  const holder = h('div', {}, inner?.element);
  const choose = () => {
    Object.assign(slot, fresh());
    inner = build(Number(menu.value), undefined);
    replace(holder, inner?.element);
  };
  const menu = h(
    'select',
    { 'aria-label': `Kind of ${slot.path || 'arguments'}`, onchange: choose },
    !slot.isRequired && h('option', { value: -1 }, 'Not set'),
    variants.map((variant, at) => h('option', { value: at }, variantLabel(variant))),
  );
  menu.value = String(chosen);
  return {
    element: h('div', { class: 'union' }, menu, holder),
    read: () => inner?.read(),
    parts: () => [[undefined, inner]],
  };
}
