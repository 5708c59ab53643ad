// Calls: the log, its chart, and what was recorded of each call.

/** @import { Call, Card, Page, Recording } from '../types.js' */
import { ask, askText, messageOf } from '../api.js';
import { chart, hasFailed, percentile } from '../chart.js';
import { h, patch, replace } from '../dom.js';
import { counted, duration, matches, moment, size } from '../format.js';
import { icon } from '../icons.js';
import { membersOf } from '../json.js';
import { answerView, jsonBlock } from '../result.js';
import { addressedPanel, inAddress, setFilter, setSelection } from '../router.js';
import * as ui from '../widgets.js';

const MINUTE = 60_000;
/** @type {(outcome: Call['outcome']) => (call: Call) => boolean} */
const endedAs = (outcome) => (call) => call.outcome === outcome;
/** Each choice's value in the address, its text, and its calls. @type {[string, string, (call: Call) => boolean][]} */
const OUTCOMES = [
  ['', 'Any outcome', () => true],
  ['ok', 'ok', endedAs('ok')],
  ['failed', 'failed', hasFailed],
  ['tool-error', 'failed: tool-error', endedAs('tool-error')],
  ['error', 'failed: error', endedAs('error')],
  ['refused', 'failed: refused', endedAs('refused')],
  ['no-answer', 'failed: no answer', endedAs('failed')],
  ['cancelled', 'cancelled', endedAs('cancelled')],
];
/** @type {[string, string, number][]} */
const SPANS = [
  ['', 'Any time', Number.POSITIVE_INFINITY],
  ['15m', 'Last 15 minutes', 15 * MINUTE],
  ['1h', 'Last hour', 60 * MINUTE],
  ['24h', 'Last 24 hours', 24 * 60 * MINUTE],
];
const ROWS_ON_A_PAGE = 100;
/** As many as the console's process keeps. */
const MOST_KEPT = 10_000;

/** The newest first. Times in the log sort as text. @type {(a: Call, b: Call) => number} */
const byAge = (a, b) => (a.time === b.time ? b.number - a.number : a.time < b.time ? 1 : -1);

/**
 * The address has the filters, `from` with the call that a page of older ones starts at, and the open `call`.
 * @type {() => Page}
 */
export function callsPage() {
  const onchange = () => {
    const values = Object.entries(controls).map(([key, control]) => [key, control.value]);
    setFilter({ ...Object.fromEntries(values), from: '' });
    render(true);
  };
  const search = ui.searchBox('Search calls', onchange);
  /** @type {(choice: readonly [string, string, ...unknown[]]) => HTMLElement} */
  const option = ([value, text]) => h('option', { value, 'data-key': value }, text);
  const controls = {
    q: search.input,
    server: h('select', { 'aria-label': 'Server', onchange }),
    outcome: h('select', { 'aria-label': 'Outcome', onchange }, OUTCOMES.map(option)),
    time: h('select', { 'aria-label': 'Time', onchange }, SPANS.map(option)),
  };
  const body = h('div', { class: 'stack' });

  /** @type {Call[]} The newest first. */
  let calls = [];
  /** @type {Call[]} The table's calls. */
  let rows = [];
  /** @type {Card[]} */
  let cards = [];
  /** @type {number | undefined} It is undefined until the first calls have come. */
  let lastNumber;
  /** The `from` that the rows were chosen for. */
  let rowsFrom = '';

  /** @param {string} number */
  const numbered = (number) => calls.find((call) => String(call.number) === number);
  const details = addressedPanel('call', (number) => {
    const call = numbered(number) ?? rows.find((row) => String(row.number) === number);
    return call && openCall(call, cards);
  });

  /** @param {Call} call */
  const rowView = (call) =>
    h(
      'tr',
      { 'data-key': call.number, onclick: () => details.show(String(call.number)) },
      h('td', { class: 'quiet time' }, moment(call.time)),
      h('td', { class: 'server-name' }, call.server),
      h(
        'td',
        { class: 'tool' },
        h('button', { type: 'button', class: 'link mono', 'data-opens': call.number }, call.tool || '(no name)'),
        call.recording && ui.tag('recorded'),
      ),
      h('td', { class: 'outcome' }, ui.badge(call.outcome)),
      h('td', { class: 'number took' }, duration(call.durationMs)),
      h('td', { class: 'number quiet extra' }, size(call.bytes)),
      h('td', { class: 'number quiet extra' }, call.session),
    );

  /** @type {(found: Call[], span: number) => HTMLElement} */
  const summaryView = (found, span) => {
    const now = Date.now();
    const oldest = Date.parse(found.at(-1)?.time ?? '');
    // The span doubles now and then, so that the bars do not shift at each update.
    const fitted = MINUTE * 2 ** Math.ceil(Math.log2(Math.max(1, (now - oldest) / MINUTE)));
    const legend = { calls: 'Calls', failures: 'Failed', latency: '95th percentile' };
    return h(
      'section',
      { class: 'card stack summary', 'aria-label': 'Summary' },
      ui.figures([
        ['Calls', found.length.toLocaleString()],
        ['Failed', found.filter(hasFailed).length.toLocaleString()],
        ['Median', duration(percentile(found, 0.5))],
        ['95% within', duration(percentile(found, 0.95))],
      ]),
      chart(found, [now - (Number.isFinite(span) ? span : fitted), now], body.clientWidth - 34),
      h('div', { class: 'legend' }, ...Object.entries(legend).map(([kind, text]) => h('span', { class: kind }, text))),
    );
  };

  /** Whether the user is looking at the rows, which new calls would push away. */
  function isReading() {
    const table = body.querySelector('table');
    if (!table) return false;
    const isScrolledInto = table.getBoundingClientRect().top < 0;
    return isScrolledInto || inAddress('call') !== '' || table.matches(':hover, :has(:focus-visible)');
  }

  /** @type {(found: Call[]) => HTMLElement} */
  const pagerView = (found) => {
    const [first, last] = [rows[0], rows.at(-1)];
    const newer = first ? found.filter((call) => byAge(call, first) < 0) : found;
    const older = last && found.find((call) => byAge(call, last) > 0);
    /** @type {(text: string, isPossible: boolean, from: Call | undefined) => HTMLElement} */
    const turn = (text, isPossible, from) => {
      const onclick = () => {
        if (!isPossible) return;
        setSelection({ from: from ? String(from.number) : '' });
        render(true);
        if ((body.querySelector('table')?.getBoundingClientRect().top ?? 0) < 0) scrollTo(0, 0);
      };
      return h('button', { type: 'button', class: 'button', 'aria-disabled': !isPossible && 'true', onclick }, text);
    };
    return h(
      'div',
      { class: 'row pager', role: 'group', 'aria-label': 'Pages of calls' },
      h('span', { class: 'quiet' }, newer.length > 0 ? counted(newer.length, 'newer call') : 'The latest calls'),
      turn('Latest', newer.length > 0, undefined),
      turn('Newer', newer.length > 0, newer.length > ROWS_ON_A_PAGE ? newer.at(-ROWS_ON_A_PAGE) : undefined),
      turn('Older', older !== undefined, older),
    );
  };

  /** @param {boolean} isAsked Whether the user has asked for other rows. */
  function render(isAsked) {
    if (lastNumber === undefined) return;
    const [span, now] = [SPANS[controls.time.selectedIndex]?.[2] ?? Number.POSITIVE_INFINITY, Date.now()];
    const hasOutcome = OUTCOMES[controls.outcome.selectedIndex]?.[2] ?? (() => true);
    const [server, words] = [controls.server.value, search.input.value.trim()];
    const found = calls.filter(
      (call) =>
        (server === '' || server === call.server) &&
        hasOutcome(call) &&
        now - Date.parse(call.time) <= span &&
        (words === '' || matches(words, call.tool, call.server, call.session)),
    );
    if (isAsked || rows.length === 0 || (rowsFrom === '' && !isReading())) {
      rowsFrom = inAddress('from');
      const from = numbered(rowsFrom);
      rows = (from ? found.filter((call) => byAge(call, from) >= 0) : found).slice(0, ROWS_ON_A_PAGE);
    }
    if (found.length === 0) {
      const advice =
        'A call is logged when it goes through mcpsel: from the Tools page, through `mcpsel serve`, or in a launch with `++lazy`.';
      const none = calls.length === 0;
      return patch(
        body,
        ui.empty('calls', none ? 'No calls yet' : 'No call matches', none ? advice : 'Try fewer filters.'),
      );
    }
    const titles = ['Time', 'Server', 'Tool', 'Outcome', 'Duration', 'Answer', 'Session'];
    const head = titles.map((title, at) =>
      h('th', { scope: 'col', class: ['number', 'number extra', 'number extra'][at - 4] }, title),
    );
    const table = h(
      'table',
      { class: 'call-table', onkeydown: moveByArrows },
      h('thead', {}, h('tr', {}, head)),
      h('tbody', {}, rows.map(rowView)),
    );
    patch(body, summaryView(found, span), pagerView(found), h('div', { class: 'card flush' }, table));
  }

  /** The address may name a server that has no call yet. */
  function listServers() {
    const names = new Set([...calls.map((call) => call.server), inAddress('server')].filter(Boolean));
    patch(
      controls.server,
      option(['', 'Any server']),
      [...names].sort().map((name) => option([name, name])),
    );
  }

  function follow() {
    listServers();
    const changed = Object.entries(controls).filter(([key, control]) => control.value !== inAddress(key));
    for (const [key, control] of changed) control.value = inAddress(key);
    render(changed.length > 0 || rowsFrom !== inAddress('from'));
    details.follow();
  }

  follow();
  const filters = h('div', { class: 'filters' }, search.element, controls.server, controls.outcome, controls.time);
  return {
    element: h('div', {}, ui.heading('Calls', 'Tool calls through mcpsel, from every session.'), filters, body),
    follow,
    async update({ servers }) {
      const added = (await ask('calls', { after: lastNumber ?? 0 })).filter((call) => call.number > (lastNumber ?? 0));
      if (!body.isConnected) return;
      [cards, lastNumber] = [servers, added.at(-1)?.number ?? lastNumber ?? 0];
      const oldestKept = lastNumber - MOST_KEPT;
      calls = [...added.reverse(), ...calls].filter((call) => call.number > oldestKept).sort(byAge);
      listServers();
      render(false);
      details.follow();
    },
  };
}

/** @param {Event} event */
function moveByArrows(event) {
  if (!(event instanceof KeyboardEvent && event.target instanceof Element)) return;
  const row = event.target.closest('tr');
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (next) {
    event.preventDefault();
    next.querySelector('button')?.focus();
  }
}

/** @type {(call: Call, cards: Card[]) => HTMLDialogElement} */
function openCall(call, cards) {
  const recorded = h('div', { class: 'stack' });
  const facts = ui.figures([
    ['Outcome', ui.badge(call.outcome)],
    ['Time', moment(call.time)],
    ['Duration', duration(call.durationMs)],
    ['Answer', size(call.bytes)],
    ['Session', call.session ?? '–'],
  ]);
  showRecording(recorded, call, cards);
  return ui.openPanel(`${call.server} · ${call.tool}`, facts, recorded);
}

/** @type {(recorded: HTMLElement, call: Call, cards: Card[]) => Promise<void>} */
async function showRecording(recorded, call, cards) {
  // Two sources can define one name, and then the user chooses.
  const targets = cards
    .filter((card) => [card.name, card.qualified].includes(call.server))
    .flatMap((card) => card.selector ?? []);
  /** @type {(text: string, more: Record<string, string>) => HTMLElement} */
  const links = (text, more) => {
    const link = (/** @type {string} */ server) => {
      const href = ui.addressOf('tools', { server, tool: call.tool, ...more });
      return h(
        'a',
        { class: 'button primary', href },
        icon('tools'),
        targets.length > 1 ? `${text} (${server})` : text,
      );
    };
    const none = h(
      'p',
      { class: 'hint' },
      `It cannot be sent from here, since ${call.server} is not configured in this folder.`,
    );
    return h('div', { class: 'row' }, targets.length > 0 ? targets.map(link) : none);
  };

  if (!call.recording) {
    const advice = 'Give `--record` to `mcpsel serve`, the hub or the console to keep arguments and results.';
    return replace(recorded, ui.empty('calls', 'This call was not recorded', advice, links('Open the tool', {})));
  }
  try {
    const json = await askText('recording', { id: call.recording });
    /** @type {Recording} */
    const recording = JSON.parse(json);
    const omitted = recording.omitted ?? [];
    replace(
      recorded,
      omitted.includes('arguments')
        ? links('Open the tool', {})
        : links('Edit and send again', { recording: call.recording }),
      omitted.length > 0 && ui.notice('warn', `Too large to keep: the ${omitted.join(' and the ')}.`),
      !omitted.includes('arguments') && [h('h3', {}, 'Arguments'), jsonBlock(membersOf(json).get('arguments') ?? '{}')],
      ('result' in recording || 'error' in recording) && answerView(json),
    );
  } catch (error) {
    replace(recorded, ui.notice('warn', messageOf(error)), links('Open the tool', {}));
  }
}
