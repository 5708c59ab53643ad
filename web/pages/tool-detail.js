// One tool, resource or prompt, with the form that tries it.

/** @import { Target } from '../requests.js' */
/** @import { Recipe } from '../runner.js' */
/** @import { JsonObject, Offer } from '../types.js' */
import { askText } from '../api.js';
import { h } from '../dom.js';
import { asList, asObject, asText, HIDDEN, pretty } from '../json.js';
import { jsonBlock } from '../result.js';
import { runner, runOnShortcut } from '../runner.js';
import { badge, notice } from '../widgets.js';

/**
 * An item of one of a server's lists.
 * @typedef {object} Item
 * @property {'tool' | 'resource' | 'prompt'} kind
 * @property {string} key What selects it in the address.
 * @property {keyof Offer['failures']} list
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
  const properties = list.map(({ name, description }) => [
    asText(name),
    { type: 'string', description: asText(description) },
  ]);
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
 * @type {(server: string, item: Item, recorded: string | undefined) => Recipe}
 */
function recipeFor(server, { list, position, name, definition }, recorded) {
  /** The arguments are put in as they were typed. @type {(operation: 'call' | 'prompt') => Recipe['send']} */
  const sendTo = (operation) => (json) =>
    askText(operation, `{"server":${JSON.stringify(server)},"name":${JSON.stringify(name)},"arguments":${json}}`);
  if (list === 'tools') return { verb: 'Run', schema: definition.inputSchema ?? {}, recorded, send: sendTo('call') };
  if (list === 'prompts') {
    return { verb: 'Get', schema: schemaOfTexts(asList(definition.arguments).map(asObject)), send: sendTo('prompt') };
  }
  if (list === 'templates') {
    const uri = asText(definition.uriTemplate);
    const schema = schemaOfTexts(variablesOf(uri));
    return {
      verb: 'Read',
      schema,
      send: (json) => askText('template', { server, position, uri, values: JSON.parse(json) }),
    };
  }
  return { verb: 'Read', send: () => askText('resource', { server, position, uri: asText(definition.uri) }) };
}

/**
 * @param {Target} target
 * @param {Item} item
 * @param {string} [recorded] The arguments of a recorded call, as JSON.
 */
export function detailOf(target, item, recorded) {
  const { title, description, annotations, uri, uriTemplate } = item.definition;
  const hints = HINTS.filter(([key]) => asObject(annotations)[key] === true);
  const address = asText(uri ?? uriTemplate);
  const isMasked = recorded?.includes(HIDDEN);
  const { elements: form, update } = runner(target, recipeFor(target.server, item, recorded));
  const elements = [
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
    ...form,
    h('details', {}, h('summary', {}, 'Definition'), jsonBlock(pretty(item.definition))),
  ];
  return { address: target.address, elements, update };
}
