// Calls: the log, its chart, and what was recorded of each call.

/** @import { Call, Card, Page } from '../types.js' */
import { ask, messageOf } from '../api.js';
import { chart, hasFailed, percentile } from '../chart.js';
import { h, patch, replace } from '../dom.js';
import { duration, matches, moment, size } from '../format.js';
import { icon } from '../icons.js';
import { answerView, jsonBlock } from '../result.js';
import * as ui from '../widgets.js';

const MINUTE = 60_000;
const OUTCOMES = ['ok', 'tool-error', 'error', 'failed', 'refused', 'cancelled'];
/** @type {[string, number][]} */
const SPANS = [
  ['Any time', Number.POSITIVE_INFINITY],
  ['Last 15 minutes', 15 * MINUTE],
  ['Last hour', 60 * MINUTE],
  ['Last 24 hours', 24 * 60 * MINUTE],
];
const ROWS_AT_A_TIME = 100;
/** As many as the console's process keeps. */
const MOST_KEPT = 10_000;

/** @type {() => Page} */
export function callsPage() {
  const onchange = () => render();
  const search = ui.searchBox('Search calls', onchange);
  /** @type {(value: string, text?: string) => HTMLElement} */
  const option = (value, text = value) => h('option', { value, 'data-key': value }, text);
  const serverMenu = h('select', { 'aria-label': 'Server', onchange });
  const outcomeMenu = h(
    'select',
    { 'aria-label': 'Outcome', onchange },
    option('', 'Any outcome'),
    ...OUTCOMES.map((it) => option(it)),
  );
  const spanMenu = h('select', { 'aria-label': 'Time', onchange }, ...SPANS.map(([text]) => option(text)));
  const body = h('div', { class: 'stack' });

  /** @type {Call[]} The newest first. */
  let calls = [];
  /** @type {Card[]} */
  let cards = [];
  let [lastNumber, rowCount] = [0, ROWS_AT_A_TIME];

  /** @param {Call} call */
  const rowView = (call) =>
    h(
      'tr',
      { 'data-key': call.number, onclick: () => openCall(call, cards) },
      h('td', { class: 'quiet time' }, moment(call.time)),
      h('td', { class: 'server-name' }, call.server),
      h(
        'td',
        { class: 'tool' },
        h('button', { type: 'button', class: 'link mono' }, call.tool || '(no name)'),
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

  function render() {
    const span = SPANS[spanMenu.selectedIndex]?.[1] ?? 0;
    const found = calls.filter(
      (call) =>
        ['', call.server].includes(serverMenu.value) &&
        ['', call.outcome].includes(outcomeMenu.value) &&
        Date.now() - Date.parse(call.time) <= span &&
        matches(search.input.value, call.tool, call.server, call.session),
    );
    if (found.length === 0) {
      const advice =
        'A call is logged when it goes through mcpsel: from the Tools page, through `mcpsel serve`, or in a launch with `++lazy`.';
      const none = calls.length === 0;
      return patch(
        body,
        ui.empty('calls', none ? 'No calls yet' : 'No call matches', none ? advice : 'Try fewer filters.'),
      );
    }
    const showMore = () => {
      rowCount += ROWS_AT_A_TIME;
      render();
    };
    const titles = ['Time', 'Server', 'Tool', 'Outcome', 'Duration', 'Answer', 'Session'];
    const head = titles.map((title, at) =>
      h('th', { scope: 'col', class: ['number', 'number extra', 'number extra'][at - 4] }, title),
    );
    const table = h(
      'table',
      { class: 'call-table' },
      h('thead', {}, h('tr', {}, head)),
      h('tbody', {}, found.slice(0, rowCount).map(rowView)),
    );
    patch(
      body,
      summaryView(found, span),
      h('div', { class: 'card flush' }, table),
      found.length > rowCount && ui.button('add', 'Show older calls', { onclick: showMore }),
    );
  }

  const filters = h('div', { class: 'filters' }, search.element, serverMenu, outcomeMenu, spanMenu);
  return {
    element: h('div', {}, ui.heading('Calls', 'Tool calls through mcpsel, from every session.'), filters, body),
    async update({ servers }) {
      const added = (await ask('calls', { after: lastNumber })).filter((call) => call.number > lastNumber);
      [cards, lastNumber] = [servers, added.at(-1)?.number ?? lastNumber];
      calls = [...added.reverse(), ...calls]
        .slice(0, MOST_KEPT)
        .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
      const names = [...new Set(calls.map((call) => call.server))].sort();
      patch(serverMenu, option('', 'Any server'), ...names.map((name) => option(name)));
      render();
    },
  };
}

/** @type {(call: Call, cards: Card[]) => Promise<void>} */
async function openCall(call, cards) {
  const recorded = h('div', { class: 'stack' });
  const facts = ui.figures([
    ['Outcome', ui.badge(call.outcome)],
    ['Time', moment(call.time)],
    ['Duration', duration(call.durationMs)],
    ['Answer', size(call.bytes)],
    ['Session', call.session ?? '–'],
  ]);
  ui.openPanel(`${call.server} · ${call.tool}`, facts, recorded);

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
    const recording = await ask('recording', { id: call.recording });
    const omitted = recording.omitted ?? [];
    replace(
      recorded,
      omitted.includes('arguments')
        ? links('Open the tool', {})
        : links('Edit and send again', { recording: call.recording }),
      omitted.length > 0 && ui.notice('warn', `Too large to keep: the ${omitted.join(' and the ')}.`),
      !omitted.includes('arguments') && [h('h3', {}, 'Arguments'), jsonBlock(recording.arguments ?? {})],
      ('result' in recording || 'error' in recording) && answerView(recording),
    );
  } catch (error) {
    replace(recorded, ui.notice('warn', messageOf(error)), links('Open the tool', {}));
  }
}
