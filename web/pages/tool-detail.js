// One tool, resource or prompt, with the form that tries it.

/** @import { JsonObject, Offer } from '../types.js' */
import { ask } from '../api.js';
import { h } from '../dom.js';
import { asList, asObject, asText } from '../json.js';
import { jsonBlock } from '../result.js';
import { runner, runOnShortcut } from '../runner.js';
import { badge, notice } from '../widgets.js';

/**
 * An item of one of a server's lists.
 * @typedef {object} Item
 * @property {keyof Offer} list
 * @property {number} position
 * @property {string} name
 * @property {JsonObject} definition
 */

/** What a tool's annotations claim. */
const HINTS = /** @type {const} */ ([
  ['readOnlyHint', 'read-only', 'good'],
  ['destructiveHint', 'destructive', 'bad'],
  ['idempotentHint', 'idempotent', 'quiet'],
]);

/**
 * A schema for arguments that are all text.
 * @param {JsonObject[]} list Each with a `name`, and maybe a `description` and `required`.
 */
function schemaOfTexts(list) {
  const properties = list.map(({ name, description }) => [asText(name), { type: 'string', description }]);
  const required = list.filter((it) => it.required === true).map((it) => it.name);
  return { type: 'object', properties: Object.fromEntries(properties), required };
}

/**
 * The variables of a URI template. Those of its query are optional.
 * @param {string} template
 */
function variablesOf(template) {
  return [...template.matchAll(/\{([+#./;?&]?)([^}]*)\}/g)].flatMap(([, operator = '', names = '']) =>
    names.split(',').map((name) => ({ name: name.replace(/[*:].*/, ''), required: !/[?&]/.test(operator) })),
  );
}

/**
 * A resource is named by its position, because its address may have been masked.
 * @type {(server: string, item: Item, given: unknown) => Parameters<typeof runner>[0]}
 */
function requestFor(server, { list, position, name, definition }, given) {
  if (list === 'tools') {
    const schema = definition.inputSchema ?? {};
    return {
      verb: 'Run',
      schema,
      given,
      send: (input, signal) => ask('call', { server, name, arguments: input }, signal),
    };
  }
  if (list === 'prompts') {
    const schema = schemaOfTexts(asList(definition.arguments).map(asObject));
    return { verb: 'Get', schema, send: (input, signal) => ask('prompt', { server, name, arguments: input }, signal) };
  }
  if (list === 'templates') {
    const uri = asText(definition.uriTemplate);
    const schema = schemaOfTexts(variablesOf(uri));
    return {
      verb: 'Read',
      schema,
      send: (values, signal) => ask('template', { server, position, uri, values }, signal),
    };
  }
  return {
    verb: 'Read',
    send: (_, signal) => ask('resource', { server, position, uri: asText(definition.uri) }, signal),
  };
}

/**
 * @param {string} server
 * @param {Item} item
 * @param {unknown} [given] The arguments of a recorded call.
 */
export function detailOf(server, item, given) {
  const { title, description, annotations, uri, uriTemplate } = item.definition;
  const hints = HINTS.filter(([key]) => asObject(annotations)[key] === true);
  const address = asText(uri ?? uriTemplate);
  const isMasked = JSON.stringify(given)?.includes('***');
  return [
    h(
      'header',
      { class: 'stack tight', onkeydown: runOnShortcut },
      h(
        'div',
        { class: 'row' },
        h('h2', { class: 'mono', tabindex: -1 }, item.name),
        ...hints.map(([, word, tone]) => badge(word, tone)),
      ),
      h('p', { class: 'quiet optional' }, asText(title), address && h('code', {}, address)),
      h('p', { class: 'lines description optional' }, asText(description)),
    ),
    isMasked && notice('warn', 'The recording has `***` in place of each secret. Fill those in before you run it.'),
    ...runner(requestFor(server, item, given)),
    h('details', {}, h('summary', {}, 'Definition'), jsonBlock(item.definition)),
  ];
}
