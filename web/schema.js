// From a JSON Schema to the kind of field that can edit it.

/** @import { JsonObject } from './types.js' */
import { asList, asObject, asText, isObject } from './json.js';

/**
 * @typedef {{ kind: 'text' | 'number' | 'json' }
 *   | { kind: 'choice', choices: { value: unknown, label: string }[] }
 *   | { kind: 'object', properties: [string, unknown][], required: unknown[] }
 *   | { kind: 'list', item: unknown }
 *   | { kind: 'union', variants: JsonObject[] }} Form
 */
/** @typedef {Form & { schema: JsonObject }} Shape */

/** A schema can refer to itself, so one field follows at most this many references. */
const MOST_STEPS = 200;

/**
 * What a `$ref` within the tool's own schema points at. Nothing is ever fetched.
 * @param {string} reference
 * @param {unknown} root
 */
function target(reference, root) {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  try {
    const steps = decodeURIComponent(reference).split('/').slice(1);
    return steps
      .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
      .reduce((found, step) => (Array.isArray(found) ? found[Number(step)] : asObject(found)[step]), root);
  } catch {
    return undefined;
  }
}

/**
 * A schema with the properties of both. In all else the second wins.
 * @param {JsonObject} a
 * @param {JsonObject} b
 * @returns {JsonObject}
 */
function merged(a, b) {
  const both = { ...a, ...b, required: [...asList(a.required), ...asList(b.required)] };
  if (!isObject(a.properties) || !isObject(b.properties)) return both;
  const inBoth = Object.entries(b.properties).map(([name, schema]) => {
    return [name, { ...asObject(asObject(a.properties)[name]), ...asObject(schema) }];
  });
  return { ...both, properties: { ...a.properties, ...Object.fromEntries(inBoth) } };
}

/**
 * The schema with its `$ref` and `allOf` worked in.
 * @param {unknown} schema
 * @param {unknown} root
 * @param {{ steps: number }} budget
 * @returns {JsonObject}
 */
function flattened(schema, root, budget) {
  const { $ref, allOf, ...own } = asObject(schema);
  const parts = [...($ref === undefined ? [] : [target(asText($ref), root)]), ...asList(allOf)];
  budget.steps -= parts.length;
  if (budget.steps < 0) return {};
  return [...parts.map((part) => flattened(part, root, budget)), own].reduce(merged);
}

/** @param {unknown} value */
const choiceOf = (value) => ({ value, label: asText(value) || JSON.stringify(value) });

/**
 * @param {unknown} given
 * @param {unknown} root The tool's whole input schema.
 * @param {boolean} isRequired An optional field is left out in place of being null, so it needs no such variant.
 * @returns {Shape}
 */
export function shapeOf(given, root, isRequired, budget = { steps: MOST_STEPS }) {
  const schema = flattened(given, root, budget);
  const { anyOf, oneOf, ...common } = schema;
  if ('const' in schema) return { kind: 'choice', schema, choices: [choiceOf(schema.const)] };
  if (Array.isArray(schema.enum)) return { kind: 'choice', schema, choices: schema.enum.map(choiceOf) };

  const types = asList(schema.type).map((type) => ({ type }));
  const listed = asList(anyOf ?? oneOf ?? types).map((variant) => flattened(variant, root, budget));
  const variants = listed.filter((variant) => isRequired || variant.type !== 'null');
  const [only] = variants;
  if (only && variants.length === 1 && --budget.steps > 0) {
    const { type: _, ...untyped } = common;
    return shapeOf(merged(only, 'type' in only ? untyped : common), root, isRequired, budget);
  }
  if (variants.length > 1 && variants.every((variant) => 'const' in variant)) {
    const choices = variants.map((it) => ({ value: it.const, label: asText(it.title) || choiceOf(it.const).label }));
    return { kind: 'choice', schema, choices };
  }
  if (variants.length > 1) {
    const { title: _title, description: _description, default: _default, ...shared } = common;
    return { kind: 'union', schema, variants: variants.map((variant) => merged(shared, variant)) };
  }

  const properties = Object.entries(asObject(schema.properties));
  if (properties.length > 0) return { kind: 'object', schema, properties, required: asList(schema.required) };
  if (schema.type === 'array' && isObject(schema.items) && !schema.prefixItems) {
    return { kind: 'list', schema, item: schema.items };
  }
  if (schema.type === 'boolean') return { kind: 'choice', schema, choices: [true, false].map(choiceOf) };
  if (schema.type === 'null') return { kind: 'choice', schema, choices: [choiceOf(null)] };
  if (schema.type === 'number' || schema.type === 'integer') return { kind: 'number', schema };
  return { kind: schema.type === 'string' ? 'text' : 'json', schema };
}

/**
 * What a union's menu calls one of its variants: its title, the constant that tells it from the others, or its type.
 * @param {JsonObject} variant
 */
export function variantLabel(variant) {
  const properties = Object.entries(asObject(variant.properties));
  const tags = properties
    .map(([, it]) => asObject(it))
    .map((it) => (asList(it.enum).length === 1 ? it.enum : it.const));
  const names = properties.map(([name]) => name);
  const tag = [variant.const, ...tags].flat().find((it) => it !== undefined);
  const described = names.length > 0 ? `{ ${names.slice(0, 4).join(', ')} }` : asText(variant.type);
  return asText(variant.title) || (tag === undefined ? described || 'any JSON' : choiceOf(tag).label);
}
