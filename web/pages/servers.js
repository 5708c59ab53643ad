// Servers: a card for each, with the sessions that have it.

/** @import { Action, Card, LogRecord, Overview, Page, Place } from '../types.js' */
import { ask, messageOf } from '../api.js';
import { h, patch } from '../dom.js';
import { counted, duration, matches, moment, size, tokens } from '../format.js';
import { icon } from '../icons.js';
import * as ui from '../widgets.js';

const ACTIONS = { start: 'Start', stop: 'Stop', restart: 'Restart' };

/** @param {Place | undefined} place */
const isUp = (place) => place?.state === 'running' || place?.state === 'starting';

/** @type {(place: Place | undefined) => Action[]} */
const actionsFor = (place) => (isUp(place) ? ['restart', 'stop'] : ['start']);

/** @param {Place} place */
const nameOf = (place) => (place.isConsole ? 'this console' : `${place.agent} ${place.session}`);

/** @param {NonNullable<Card['cost']>} cost */
const costView = (cost) =>
  ui.figures([
    ['Tools', cost.tools],
    ['Tokens', tokens(cost.tokens)],
    ['Start-up', duration(cost.startMs)],
  ]);

/** @type {(query: URLSearchParams, refresh: () => Promise<void>) => Page} */
export function serversPage(_query, refresh) {
  const [summary, body] = [h('span'), h('div', { class: 'stack' })];
  const search = ui.searchBox('Filter servers', () => render());
  /** @type {Set<string>} The cards and sessions that are waiting for an action to end. */
  const busy = new Set();
  /** @type {Overview | undefined} */
  let overview;
  /** @type {(() => Promise<void>) | undefined} */
  let followStderr;

  /**
   * Without a place, the action is for the console's own copy of the server.
   * @type {(card: Card, place: Place | undefined, action: Action) => import('../dom.js').Attributes}
   */
  const acting = (card, place, action) => {
    const key = JSON.stringify([card.selector, card.name, place?.session]);
    /** @param {Event} event */
    const onclick = async (event) => {
      if (busy.has(key)) return;
      const buttons = /** @type {Element} */ (event.currentTarget).parentElement;
      busy.add(key);
      render();
      try {
        const server = place ? place.name : (card.selector ?? card.name);
        ui.toast((await ask('act', { server, session: place?.session ?? null, action })).said);
      } catch (error) {
        ui.toast(messageOf(error), 'bad');
      }
      busy.delete(key);
      await refresh();
      // Stop gives way to Start, and the focus would go with it.
      if (document.activeElement === document.body) buttons?.querySelector('button')?.focus();
    };
    return { onclick, 'aria-disabled': busy.has(key) && 'true' };
  };

  /** @type {(card: Card, place: Place) => HTMLElement} */
  const placeRow = (card, place) => {
    const facts = [
      place.inferred ? `${place.state} (inferred)` : place.state,
      place.shared ? 'shared' : place.route !== 'serve' && place.route,
      place.memory && size(place.memory),
      place.calls && counted(place.calls, 'call'),
      place.project !== overview?.project && place.project,
    ];
    const control = (/** @type {Action} */ action) =>
      ui.iconButton(action, `${ACTIONS[action]} in ${nameOf(place)}`, acting(card, place, action));
    const whyNot = 'mcpsel does not run this copy. Launch with ++lazy to control a local server from here.';
    return h(
      'li',
      { 'data-key': place.session, title: place.canControl ? place.project : whyNot },
      h('span', { class: `dot ${place.state}` }),
      h('div', {}, h('strong', {}, nameOf(place)), h('span', { class: 'quiet' }, facts.filter(Boolean).join(' · '))),
      place.canControl && !place.isConsole && actionsFor(place).map(control),
    );
  };

  /** @param {Card} card */
  const cardView = (card) => {
    const { cost, obstacle, selector } = card;
    const own = card.places.find((place) => place.isConsole);
    const lastError = card.places.find((place) => place.state === 'failed')?.lastError;
    const canRun = selector !== null && (!obstacle || isUp(own));
    const control = (/** @type {Action} */ action) =>
      ui.button(action, ACTIONS[action], {
        title: own?.shared
          ? `${ACTIONS[action]} it in this console, which shares its process with other sessions`
          : `${ACTIONS[action]} it in this console`,
        ...acting(card, undefined, action),
      });
    const showStderr = () => {
      followStderr = stderrPanel(card.name);
    };
    const tags = [card.transport, card.source ?? 'not configured here', card.isDisabled ? 'disabled' : null];
    return h(
      'article',
      { class: 'card server', 'data-key': selector ?? ` ${card.name}`, 'aria-label': selector ?? card.name },
      h(
        'header',
        { class: 'row spread' },
        h('h2', {}, selector ?? card.name),
        obstacle && card.state === 'off' ? ui.badge(obstacle.label, 'warn') : ui.badge(card.state),
      ),
      h('p', { class: 'about quiet', title: card.description }, card.description),
      h(
        'div',
        { class: 'tags' },
        [...tags, ...card.groups.map((group) => `+${group}`)].map((it) => it && ui.tag(it)),
      ),
      h(
        'div',
        { class: 'stack tight optional' },
        obstacle && ui.notice('warn', obstacle.advice),
        lastError && ui.notice('bad', lastError),
      ),
      h(
        'div',
        { class: 'optional' },
        cost
          ? costView(cost)
          : !obstacle &&
              !lastError &&
              canRun &&
              h('p', { class: 'hint' }, 'Start it to see its tools and what they cost.'),
      ),
      h('ul', { class: 'places optional' }, ...card.places.map((place) => placeRow(card, place))),
      h(
        'footer',
        { class: 'row' },
        h('div', { class: 'row optional' }, canRun && actionsFor(own).map(control)),
        canRun &&
          h('a', { class: 'button', href: ui.addressOf('tools', { server: selector }) }, icon('tools'), 'Tools'),
        ui.button('lines', 'Stderr', { class: 'button plain', onclick: showStderr }),
      ),
    );
  };

  function render() {
    if (!overview) return;
    const { servers, problems, project } = overview;
    const running = servers.filter((card) => card.state === 'running').length;
    patch(summary, `${counted(servers.length, 'server')}, ${running} running · `, h('code', {}, project));
    const found = servers.filter((card) =>
      matches(search.input.value, card.name, card.description, card.state, card.source, ...card.groups),
    );
    const advice =
      'Add one with `mcpsel add`, find one with `mcpsel search`, or copy your clients’ with `mcpsel import`.';
    const nothing = () =>
      servers.length === 0
        ? ui.empty('servers', 'No servers yet', advice)
        : ui.empty('search', 'No server matches', 'The filter looks at names, descriptions, states and groups.');
    patch(
      body,
      h('div', { class: 'stack optional' }, ...problems.map((problem) => ui.notice('bad', problem))),
      found.length > 0 ? h('div', { class: 'cards' }, found.map(cardView)) : nothing(),
    );
  }

  return {
    element: h('div', {}, ui.heading('Servers', summary, search.element), body),
    update(latest) {
      overview = latest;
      render();
      return followStderr?.();
    },
  };
}

/** @param {LogRecord} record */
function textOf({ event, line, pid, cause, failed }) {
  if (event === 'stderr') return line ?? '';
  if (event === 'start') return pid ? `started, pid ${pid}` : 'started';
  return failed ? `failed: ${cause}` : (cause ?? '');
}

/**
 * Opens a panel with the server's stderr, starts and exits. Returns the function that brings it up to date.
 * @param {string} server
 */
function stderrPanel(server) {
  const lines = h('div', { class: 'log', role: 'log', tabindex: 0, 'aria-label': 'Stderr' });
  const search = ui.searchBox('Search the lines', () => render());
  const panel = ui.openPanel(`Stderr of ${server}`, search.element, lines);
  /** @type {LogRecord[]} */
  let records = [];

  /** @param {LogRecord} record */
  const lineView = (record) =>
    h(
      'div',
      { class: record.failed ? 'failure' : record.event, title: record.session && `session ${record.session}` },
      h('time', {}, moment(record.time)),
      h('span', { class: 'lines' }, textOf(record)),
    );

  function render() {
    const isAtEnd = lines.scrollTop + lines.clientHeight >= lines.scrollHeight - 8;
    const found = records.filter((record) => matches(search.input.value, textOf(record)));
    const advice =
      'mcpsel sees the stderr of the servers that run through it: lazy ones, and those of `serve` or this console.';
    const nothing = () => ui.empty('lines', records.length > 0 ? 'No line matches' : 'Nothing yet', advice);
    patch(lines, found.length > 0 ? found.map(lineView) : nothing());
    if (isAtEnd) lines.scrollTop = lines.scrollHeight;
  }

  const follow = async () => {
    if (!panel.open) return;
    records = await ask('stderr', { server });
    render();
  };
  follow().catch((error) => patch(lines, ui.notice('bad', messageOf(error))));
  return follow;
}
