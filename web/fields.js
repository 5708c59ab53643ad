// The fields of a form that is made from a JSON Schema. One that is optional and untouched reads as `undefined`,
// and is left out.

/** @import { Attributes } from './dom.js' */
/** @import { Shape } from './schema.js' */
import { h, replace } from './dom.js';
import { asList, asObject, asText, isEqual, parse, pretty } from './json.js';
import { shapeOf, variantLabel } from './schema.js';
import { button, iconButton } from './widgets.js';

/** @typedef {{ element: HTMLElement, read: () => unknown }} Field */

/**
 * Where a field stands in its form.
 * @typedef {object} Slot
 * @property {unknown} root The whole schema, for `$ref`.
 * @property {string} path Its name for a screen reader, such as `filter.tags[0]`.
 * @property {boolean} isRequired
 * @property {number} depth
 * @property {{ fields: number }} budget
 */

/** A schema can require itself. Past either limit, a part of the form is built only when it is asked for. */
const DEEPEST_BUILT = 8;
const MOST_FIELDS_BUILT = 500;

/**
 * @param {unknown} root
 * @param {unknown} value
 */
export function rootField(root, value) {
  const slot = { root, path: '', isRequired: true, depth: 0, budget: { fields: MOST_FIELDS_BUILT } };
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
  const value = given === undefined && slot.isRequired ? shape.schema.default : given;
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
      return jsonField(controlAttributes(shape, slot, 'Any JSON'), value);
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
  return { element, read: () => element.value || undefined };
}

/** @type {(shape: Shape, slot: Slot, value: unknown) => Field} */
function numberField(shape, slot, value) {
  const { type, minimum, maximum } = shape.schema;
  const isWhole = type === 'integer';
  const element = h('input', {
    type: 'number',
    step: isWhole ? 1 : 'any',
    min: typeof minimum === 'number' && (isWhole ? Math.ceil(minimum) : minimum),
    max: typeof maximum === 'number' && maximum,
    ...controlAttributes(shape, slot),
  });
  element.value = JSON.stringify(value) ?? '';
  const read = () => {
    if (element.value === '') return undefined;
    return /^-?[1-9]\d*$/.test(element.value) ? parse(element.value) : element.valueAsNumber;
  };
  return { element, read };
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
  return { element, read: () => shape.choices[element.selectedIndex - 1]?.value };
}

/**
 * A value as JSON text, which is what any part of a schema falls back to.
 * @param {Attributes} attributes
 * @param {unknown} value
 */
export function jsonField(attributes, value) {
  /** @type {() => unknown} */
  const read = () => {
    element.setCustomValidity('');
    try {
      return element.value.trim() === '' ? undefined : parse(element.value);
    } catch (error) {
      element.setCustomValidity(`This is not JSON: ${error instanceof Error ? error.message : ''}`);
      return undefined;
    }
  };
  const element = h('textarea', { class: 'mono', rows: 2, ...attributes, oninput: read });
  element.value = pretty(value);
  return { element, read };
}

/** @type {(shape: Shape & { kind: 'object' }, slot: Slot, value: unknown) => Field} */
function objectField({ properties, required }, slot, value) {
  const given = new Map(Object.entries(asObject(value)));
  const rows = properties.map(([name, schema]) => {
    const isRequired = required.includes(name);
    const shape = shapeOf(schema, slot.root, isRequired);
    const path = slot.path ? `${slot.path}.${name}` : name;
    const { element, read } = field(shape, { ...slot, path, isRequired }, given.get(name));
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
    return { name, row, read };
  });
  const entries = () => rows.map(({ name, read }) => [name, read()]).filter(([, it]) => it !== undefined);
  const element = h('div', { class: slot.path ? 'fields nested' : 'fields' }, ...rows.map(({ row }) => row));
  return { element, read: () => Object.fromEntries(entries()) };
}

/** @param {HTMLElement} element */
function focusWithin(element) {
  const control = element.querySelector('input, textarea, select, button');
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
  /** @param {unknown} given */
  const show = (given) => {
    const fresh = { ...slot, isRequired: true, depth: 0, budget: { fields: MOST_FIELDS_BUILT } };
    inner = given === undefined ? undefined : field(shape, fresh, given);
    const onclick = () => {
      show(inner ? undefined : {});
      focusWithin(element);
    };
    const add = () => button('add', 'Add', { 'aria-label': `Add ${slot.path}`, onclick });
    replace(element, inner ? [inner.element, iconButton('close', `Remove ${slot.path}`, { onclick })] : add());
  };
  show(value);
  return { element, read: () => inner?.read() };
}

/** @type {(shape: Shape & { kind: 'list' }, slot: Slot, value: unknown) => Field} */
function listField(shape, slot, value) {
  /** @type {Set<Field>} */
  const items = new Set();
  let made = 0;
  /** @param {unknown} given */
  const add = (given) => {
    const inner = { ...slot, path: `${slot.path}[${made++}]`, isRequired: true };
    const fresh = given === undefined ? { depth: 0, budget: { fields: MOST_FIELDS_BUILT } } : {};
    const item = field(shapeOf(shape.item, slot.root, true), { ...inner, ...fresh }, given);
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
  return { element, read: () => (items.size > 0 || slot.isRequired ? read() : undefined) };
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
    slot.budget.fields = MOST_FIELDS_BUILT;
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
  return { element: h('div', { class: 'union' }, menu, holder), read: () => inner?.read() };
}
