// Servers: a card for each, with the sessions that have it.

/** @import { Action, Card, LogRecord, Overview, Page, Place, State } from '../types.js' */
import { ask, messageOf } from '../api.js';
import { h, patch } from '../dom.js';
import { counted, duration, matches, moment, quoted, size, tokens } from '../format.js';
import { icon } from '../icons.js';
import { addressedPanel, inAddress, setFilter } from '../router.js';
import * as ui from '../widgets.js';

const ACTIONS = { start: 'Start', stop: 'Stop', restart: 'Restart' };

/** @param {Place | undefined} place */
const isUp = (place) => place?.state === 'running' || place?.state === 'starting';

/** @type {(place: Place | undefined) => Action[]} */
const actionsFor = (place) => (isUp(place) ? ['restart', 'stop'] : ['start']);

/** @param {Place} place */
const nameOf = (place) => (place.isConsole ? 'this console' : `${place.agent} ${place.session}`);

/**
 * mcpsel does not see the process of a server that runs elsewhere, so it cannot say that it is running.
 * @type {(card: Card, state: State) => string}
 */
function stateShown(card, state) {
  if (card.obstacle?.label === 'offline') return 'offline';
  return card.isFar && state === 'running' ? 'opened' : state;
}

/** The card's words, but for those of its buttons, which every card has. @param {HTMLElement} card */
const wordsOn = (card) => [...card.querySelectorAll(':scope > :not(footer)')].map((part) => part.textContent);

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
  const search = ui.searchBox('Filter servers', () => {
    setFilter({ q: search.input.value });
    render();
  });
  /** @type {Map<string, { action: Action }>} The action that each card, or a session's row on it, is waiting for. */
  const busy = new Map();
  /** @type {Overview | undefined} */
  let overview;
  /** @type {(() => Promise<void>) | undefined} */
  let followStderr;
  const stderr = addressedPanel('stderr', (id) => {
    const card = overview?.servers.find((it) => it.id === id);
    if (!card) return undefined;
    const { panel, follow } = stderrPanel(card, () => overview?.servers ?? []);
    followStderr = follow;
    return panel;
  });

  /**
   * Without a place, the action is for the console's own copy of the server.
   * @type {(card: Card, place: Place | undefined, action: Action) => import('../dom.js').Attributes}
   */
  const acting = (card, place, action) => {
    const key = JSON.stringify([card.id, place?.session]);
    // A server may hang at its start, and Stop is the way out.
    const mustWait = () => busy.has(key) && (action !== 'stop' || busy.get(key)?.action === 'stop');
    const onclick = async () => {
      if (mustWait()) return;
      const pending = { action };
      busy.set(key, pending);
      render();
      const own = action === 'stop' ? card.places.find((it) => it.isConsole)?.selector : null;
      const server = place ? place.name : (own ?? card.selector ?? card.name);
      try {
        ui.toast((await ask('act', { server, session: place?.session ?? null, action })).said);
      } catch (error) {
        // A start that the user has stopped has not failed.
        if (busy.get(key) === pending) ui.toast(messageOf(error), 'bad');
      }
      if (busy.get(key) === pending) busy.delete(key);
      await refresh();
    };
    return { onclick, 'aria-disabled': mustWait() && 'true' };
  };

  /** @type {(card: Card, place: Place) => HTMLElement} */
  const placeRow = (card, place) => {
    const facts = [
      place.inferred ? `${place.state} (inferred)` : stateShown(card, place.state),
      place.isOutdated && isUp(place) && 'by an older entry',
      place.shared && 'shared',
      ['direct', 'shim'].includes(place.route) && 'run by the agent',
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
      h('span', { class: `dot ${stateShown(card, place.state)}` }),
      h('div', {}, h('strong', {}, nameOf(place)), h('span', { class: 'quiet' }, facts.filter(Boolean).join(' · '))),
      place.canControl &&
        !place.isConsole &&
        stateShown(card, place.state) !== 'offline' &&
        actionsFor(place).map(control),
    );
  };

  /** @param {Card} card */
  const cardView = (card) => {
    const { cost, obstacle, selector } = card;
    const own = card.places.find((place) => place.isConsole);
    const lastError = card.places.find((place) => place.state === 'failed')?.lastError;
    const canRun = selector !== null && !obstacle;
    // A server that may no longer be started can still be stopped.
    const actions = actionsFor(own).filter((action) => canRun || action === 'stop');
    const control = (/** @type {Action} */ action) =>
      ui.button(action, ACTIONS[action], {
        title: own?.shared
          ? `${ACTIONS[action]} it in this console, which shares its process with other sessions`
          : `${ACTIONS[action]} it in this console`,
        ...acting(card, undefined, action),
      });
    const tags = [card.transport, card.source ?? 'not configured here', card.isDisabled ? 'disabled' : null];
    return h(
      'article',
      { class: 'card server', 'data-key': card.id, 'aria-label': selector ?? card.name },
      h(
        'header',
        { class: 'row spread' },
        h('h2', {}, selector ?? card.name),
        obstacle && card.state === 'off' ? ui.badge(obstacle.label, 'warn') : ui.badge(stateShown(card, card.state)),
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
        stateShown(card, card.state) === 'opened' &&
          h('p', { class: 'hint' }, 'It runs elsewhere, so only a call shows whether it is still there.'),
      ),
      h(
        'div',
        { class: 'optional' },
        cost
          ? costView(cost)
          : !isUp(own) &&
              !lastError &&
              canRun &&
              h('p', { class: 'hint' }, 'Start it to see its tools and what they cost.'),
      ),
      h('ul', { class: 'places optional' }, ...card.places.map((place) => placeRow(card, place))),
      h(
        'footer',
        { class: 'row' },
        h('div', { class: 'row optional' }, actions.map(control)),
        canRun &&
          h('a', { class: 'button', href: ui.addressOf('tools', { server: selector }) }, icon('tools'), 'Tools'),
        ui.button('lines', 'Stderr', {
          class: 'button plain',
          'data-opens': card.id,
          onclick: () => stderr.show(card.id),
        }),
      ),
    );
  };

  function render() {
    if (!overview) return;
    const { servers, problems, project } = overview;
    const running = servers.filter((card) =>
      card.places.some((place) => stateShown(card, place.state) === 'running'),
    ).length;
    patch(summary, `${counted(servers.length, 'server')}, ${running} running · `, h('code', {}, project));
    const found = servers.map(cardView).filter((card) => matches(search.input.value, ...wordsOn(card)));
    const advice =
      'Add one with `mcpsel add`, find one with `mcpsel search`, or copy your clients’ with `mcpsel import`.';
    const nothing = () =>
      servers.length === 0
        ? ui.empty('servers', 'No servers yet', advice)
        : ui.empty('search', 'No server matches', 'The filter looks at all that a card says.');
    const focused = document.activeElement;
    const [focusedCard, focusedGroup] = [focused?.closest('.server'), focused?.parentElement];
    patch(
      body,
      h('div', { class: 'stack optional' }, ...problems.map((problem) => ui.notice('bad', problem))),
      found.length > 0 ? h('div', { class: 'cards' }, found) : nothing(),
    );
    if (focusedCard && !focused?.isConnected) {
      // Stop gives way to Start, or the whole card goes, and the focus would go with it.
      const nearest = [focusedGroup, focusedCard]
        .map((it) => it?.querySelector('button'))
        .find((it) => it?.isConnected);
      (nearest ?? search.input).focus({ preventScroll: true });
    }
  }

  function follow() {
    search.input.value = inAddress('q');
    render();
    stderr.follow();
  }

  follow();
  return {
    element: h('div', {}, ui.heading('Servers', summary, search.element), body),
    follow,
    update(latest) {
      overview = latest;
      render();
      stderr.follow();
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
 * Opens a panel with the server's stderr, starts and exits. `follow` brings it up to date.
 * @param {Card} card
 * @param {() => Card[]} allCards
 */
function stderrPanel({ id, name: server, selector }, allCards) {
  const note = h('p', { class: 'hint optional' });
  const lines = h('div', { class: 'log', role: 'log', tabindex: 0, 'aria-label': 'Stderr' });
  const search = ui.searchBox('Search the lines', () => render());
  const panel = ui.openPanel(`Stderr of ${selector ?? server}`, search.element, note, lines);
  lines.focus();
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
    const namesakes = allCards().filter((other) => other.name === server && other.id !== id);
    const otherSessions = namesakes.flatMap((other) => other.places.map((place) => place.session));
    const latest = await ask('stderr', { server });
    records = latest.records.filter((record) => !otherSessions.includes(record.session ?? ''));
    const command = `mcpsel log ${quoted(server)} --stderr -n 10000`;
    patch(
      note,
      latest.hasEarlier && ui.prose(`These are the last ${records.length} lines. \`${command}\` shows earlier ones.`),
    );
    render();
  };
  follow().catch((error) => patch(lines, ui.notice('bad', messageOf(error))));
  return { panel, follow };
}
