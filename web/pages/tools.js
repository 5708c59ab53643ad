// Tools: choosing a server, and finding one of its tools, resources or prompts.

/** @import { Card, Offer, Page } from '../types.js' */
/** @import { Item } from './tool-detail.js' */
import { ask, messageOf } from '../api.js';
import { h, patch, replace } from '../dom.js';
import { matches } from '../format.js';
import { asText } from '../json.js';
import * as ui from '../widgets.js';
import { detailOf } from './tool-detail.js';

/** @typedef {'tools' | 'resources' | 'prompts'} Tab */

/** @type {[Tab, string][]} */
const TABS = [
  ['tools', 'Tools'],
  ['resources', 'Resources'],
  ['prompts', 'Prompts'],
];
const MOST_LISTED = 300;

/** @type {(offer: Offer, tab: Tab) => Item[]} */
function itemsOf(offer, tab) {
  /** @type {(keyof Offer)[]} */
  const lists = tab === 'resources' ? ['templates', 'resources'] : [tab];
  return lists.flatMap((list) =>
    offer[list].map((definition, position) => ({ list, position, definition, name: asText(definition.name) })),
  );
}

/** @param {Item} item */
const aboutOf = ({ definition }) => asText(definition.description ?? definition.uri ?? definition.uriTemplate);

/**
 * The query may name a `server`, a `tool`, and a `recording` whose arguments the form starts from.
 * @type {(query: URLSearchParams) => Page}
 */
export function toolsPage(query) {
  const server = query.get('server') ?? '';
  /** @type {() => void} */
  const chooseServer = () => location.assign(ui.addressOf('tools', { server: menu.value }));
  const menu = h('select', { 'aria-label': 'Server', onchange: chooseServer });
  const search = ui.searchBox(server ? 'Search' : 'Search all tools', () => renderList());
  const [tabs, list] = [h('div', { class: 'optional' }), h('div', { class: 'choices', onkeydown: moveByArrows })];
  const detail = h('section', { class: 'card stack detail', 'aria-label': 'Details' });
  const split = h('div', { class: 'split' }, h('div', { class: 'stack finder' }, search.element, tabs, list), detail);

  /** @type {Card[]} */
  let cards = [];
  /** @type {Record<string, string[]>} The tools that each server had when it last ran. */
  let toolNames = {};
  /** @type {Offer | undefined} */
  let offer;
  /** @type {Item | undefined} */
  let chosen;
  /** @type {Tab} */
  let tab = 'tools';

  /** On a narrow screen, the list and the details take turns. @param {import('../dom.js').Child} content */
  const showDetail = (content) => {
    const back = () => {
      split.classList.remove('has-detail');
      search.input.focus();
    };
    replace(detail, ui.button('back', 'Back to the list', { class: 'button plain back', onclick: back }), content);
    split.classList.add('has-detail');
  };

  /** @type {(item: Item, given?: unknown) => void} */
  const choose = (item, given) => {
    chosen = item;
    history.replaceState(
      null,
      '',
      ui.addressOf('tools', { server, ...(item.list === 'tools' && { tool: item.name }) }),
    );
    showDetail(detailOf(server, item, given));
    renderList();
    detail.querySelector('h2')?.focus();
  };

  /** @param {Item} item */
  const itemView = (item) => {
    const isChosen = chosen?.list === item.list && chosen.position === item.position;
    return h(
      'button',
      {
        type: 'button',
        'data-key': `${item.list} ${item.position}`,
        'aria-current': isChosen && 'true',
        onclick: () => choose(item),
      },
      h('strong', { class: 'mono' }, item.name),
      h('span', { class: 'quiet' }, aboutOf(item).slice(0, 200)),
    );
  };

  /** @type {(to: Record<string, string>, name: string, about: string) => HTMLElement} */
  const linkView = (to, name, about) =>
    h(
      'a',
      { href: ui.addressOf('tools', to) },
      h('strong', { class: 'mono' }, name),
      h('span', { class: 'quiet' }, about),
    );

  /** With no search, the servers to choose from. With one, other servers' tools by name. @param {string} words */
  const elsewhere = (words) =>
    cards.flatMap(({ selector, description }) => {
      if (selector === null || selector === server) return [];
      if (words === '') return server ? [] : [linkView({ server: selector }, selector, description)];
      const names = Object.hasOwn(toolNames, selector) ? (toolNames[selector] ?? []) : [];
      const found = names.filter((tool) => matches(words, tool, selector));
      return found.map((tool) => linkView({ server: selector, tool }, tool, `on ${selector}`));
    });

  function renderList() {
    const [words, known] = [search.input.value.trim(), offer];
    /** @param {Tab} of */
    const found = (of) => (known ? itemsOf(known, of).filter((item) => matches(words, item.name, aboutOf(item))) : []);
    const titles = TABS.map(([name, title]) => /** @type {const} */ ([name, `${title} ${found(name).length}`]));
    const chooseTab = (/** @type {Tab} */ choice) => {
      tab = choice;
      renderList();
    };
    patch(tabs, known && ui.segments('List', titles, tab, chooseTab));
    const [own, others] = [found(tab), tab === 'tools' ? elsewhere(words) : []];
    const isSettled = known || !server;
    const nothing = words
      ? 'Nothing matches. A server is searched once it has run.'
      : `There are no ${server ? tab : 'servers'}.`;
    patch(
      list,
      own.slice(0, MOST_LISTED).map(itemView),
      others.slice(0, MOST_LISTED),
      Math.max(own.length, others.length) > MOST_LISTED &&
        h('p', { class: 'hint' }, 'There are more. Search to see them.'),
      isSettled && own.length + others.length === 0 && h('p', { class: 'hint' }, nothing),
    );
  }

  async function load() {
    showDetail(ui.waiting(`Starting ${server}…`));
    try {
      const id = query.get('recording');
      const given = id ? ((await ask('recording', { id })).arguments ?? {}) : undefined;
      offer = await ask('offer', { server });
      if (!split.isConnected) return;
      const wanted = query.get('tool');
      const item = itemsOf(offer, 'tools').find(({ name }) => name === wanted);
      if (item) return choose(item, given);
      const title = wanted === null ? 'Choose something to try' : `${server} has no tool “${wanted}”`;
      showDetail(ui.empty('tools', title, 'A tool gets a form from its schema. Nothing is sent until you run it.'));
      split.classList.toggle('has-detail', wanted !== null);
      renderList();
    } catch (error) {
      const again = ui.button('restart', 'Try again', { onclick: load });
      showDetail([
        h('h2', {}, `${server} could not be opened`),
        ui.notice('bad', messageOf(error)),
        h('div', {}, again),
      ]);
    }
  }

  if (server) load();
  else
    replace(
      detail,
      ui.empty('tools', 'Choose a server', 'The console starts a copy of its own, unless the server is shared.'),
    );

  let hasAskedForNames = false;
  return {
    element: h('div', {}, ui.heading('Tools', 'Try tools, resources and prompts by hand.', menu), split),
    async update({ servers }) {
      cards = servers;
      const option = (/** @type {string} */ value) =>
        h('option', { value, 'data-key': value, selected: value === server }, value || 'All servers');
      patch(menu, ['', ...cards.flatMap((card) => card.selector ?? [])].map(option));
      if (!hasAskedForNames) {
        hasAskedForNames = true;
        toolNames = await ask('tool-names', {});
      }
      renderList();
    },
  };
}

/** @param {Event} event */
function moveByArrows(event) {
  if (!(event instanceof KeyboardEvent && event.target instanceof Element)) return;
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (next instanceof HTMLElement) {
    event.preventDefault();
    next.focus();
  }
}
