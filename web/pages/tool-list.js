// The list on the Tools page: a server's items, the search's matches, and the calls that are under way.

/** @import { Card, Match, Offer } from '../types.js' */
/** @import { Request } from '../requests.js' */
/** @import { Item } from './tool-detail.js' */
import { h } from '../dom.js';
import { matches } from '../format.js';
import { asText } from '../json.js';
import { cancelRequest } from '../requests.js';
import { progressOf } from '../runner.js';
import { addressOf, iconButton } from '../widgets.js';

/** Each is also the key in the address that selects such an item. @typedef {'tool' | 'resource' | 'prompt'} Kind */

/** @type {Record<Kind, { title: string, lists: Item['list'][] }>} */
export const KINDS = {
  tool: { title: 'Tools', lists: ['tools'] },
  resource: { title: 'Resources', lists: ['templates', 'resources'] },
  prompt: { title: 'Prompts', lists: ['prompts'] },
};

/** @type {(offer: Offer | undefined, kind: Kind) => Item[]} */
export function itemsOf(offer, kind) {
  const taken = new Set();
  return KINDS[kind].lists.flatMap((list) =>
    (offer?.[list] ?? []).map((definition, position) => {
      const name = asText(definition.name);
      const plain = (kind === 'resource' && asText(definition.uri ?? definition.uriTemplate)) || name;
      // Two addresses may look the same once they are masked.
      const key = taken.has(plain) ? `${plain} ${position}` : plain;
      taken.add(key);
      return { kind, key, list, position, definition, name };
    }),
  );
}

/** @param {Item} item */
const aboutOf = ({ definition }) => asText(definition.description ?? definition.uri ?? definition.uriTemplate);

/**
 * The items that the search has ranked, in that order, and then those that only have its words.
 * @type {(items: Item[], words: string, ranked: string[]) => Item[]}
 */
export function found(items, words, ranked) {
  const byName = new Map(items.map((item) => [item.name, item]));
  const best = ranked.flatMap((name) => byName.get(name) ?? []);
  return [...new Set([...best, ...items.filter((item) => matches(words, item.name, aboutOf(item)))])];
}

/** @type {(name: string, about: string) => HTMLElement[]} */
const label = (name, about) => [
  h('strong', { class: 'mono' }, name),
  h('span', { class: 'quiet' }, about.slice(0, 200)),
];

/** @type {(item: Item, isChosen: boolean, onclick: () => void) => HTMLElement} */
export const itemView = (item, isChosen, onclick) =>
  h(
    'button',
    { type: 'button', 'data-key': `${item.kind} ${item.key}`, 'aria-current': isChosen && 'true', onclick },
    label(item.name, aboutOf(item)),
  );

/** @type {(to: Record<string, string>, name: string, about: string) => HTMLElement} */
const linkView = (to, name, about) =>
  h('a', { href: addressOf('tools', to), 'data-key': JSON.stringify(to) }, label(name, about));

/** @param {Match} match */
export const matchView = ({ server, tool }) => linkView({ server, tool }, tool, `on ${server}`);

/** @param {Card} card */
export const serverView = ({ selector, description }) =>
  selector === null ? [] : [linkView({ server: selector }, selector, description)];

/** @param {Request} request */
export function pendingView(request) {
  const { address, name, server } = request;
  const { words, bar } = progressOf(request);
  return h(
    'li',
    { 'data-key': address },
    h('a', { href: address }, label(name, `${server} · ${words}`), bar),
    iconButton('close', `Cancel ${name}`, { onclick: () => cancelRequest(address) }),
  );
}

/**
 * Makes the list one stop for Tab: at the choice that has the focus, else at the chosen one, else at the first.
 * @param {Element} list
 */
export function setTabStop(list) {
  const choices = [...list.querySelectorAll('a, button')].filter((it) => it instanceof HTMLElement);
  const stop =
    choices.find((it) => it === document.activeElement) ?? choices.find((it) => it.ariaCurrent) ?? choices[0];
  for (const choice of choices) choice.tabIndex = choice === stop ? 0 : -1;
  return stop;
}

/**
 * The arrows move through the search box and the choices below it.
 * @type {(event: Event, search: HTMLElement, list: Element) => void}
 */
export function moveByArrows(event, search, list) {
  const stops = [search, ...list.querySelectorAll('a, button')];
  if (!(event instanceof KeyboardEvent && event.target instanceof Element)) return;
  const at = stops.indexOf(event.target);
  /** @type {Record<string, number>} */
  const moves = { ArrowDown: at + 1, ArrowUp: at - 1, ...(at > 0 && { Home: 1, End: stops.length - 1 }) };
  const next = at >= 0 && stops[moves[event.key] ?? -1];
  if (next instanceof HTMLElement) {
    event.preventDefault();
    next.focus();
    setTabStop(list);
  }
}
