// Tools: choosing a server, and finding one of its tools, resources or prompts.
//
// The address has the `server`, the search (`q`), the `list` that is shown, and the chosen `tool`, `resource` or
// `prompt`. It may also name a `recording` whose arguments the form starts from.

/** @import { Child } from '../dom.js' */
/** @import { Card, Match, Offer, Page } from '../types.js' */
/** @import { Item } from './tool-detail.js' */
/** @import { Kind } from './tool-list.js' */
import { ask, askText, messageOf } from '../api.js';
import { h, patch, replace } from '../dom.js';
import { membersOf, parse } from '../json.js';
import { pendingRequests, requestAt, watchRequests } from '../requests.js';
import { inAddress, setFilter, setSelection } from '../router.js';
import { ignoreRepeat } from '../runner.js';
import * as ui from '../widgets.js';
import { detailOf } from './tool-detail.js';
import * as views from './tool-list.js';

const KINDS = /** @type {Kind[]} */ (Object.keys(views.KINDS));
const NOTHING_CHOSEN = { tool: '', resource: '', prompt: '', recording: '' };
const MOST_LISTED = 300;
/** The arrow keys change a menu at each step, and the servers on the way should not start. */
const MENU_PAUSE_MS = 350;

const chosenKind = () => KINDS.find((kind) => inAddress(kind));
const listedKind = () => KINDS.find((kind) => kind === inAddress('list')) ?? chosenKind() ?? 'tool';

/** A server that hangs at its start must not keep one of the browser's few connections once the user has left. */
let loading = new AbortController();

/** @type {() => Page} */
export function toolsPage() {
  const menu = h('select', { 'aria-label': 'Server', onchange: chooseServer });
  const search = ui.searchBox('Search', () => {
    setFilter({ q: search.input.value });
    searching = searching.then(rank);
    renderList();
  });
  const [tabs, list] = [h('div', { class: 'optional' }), h('div', { class: 'choices' })];
  const pending = h('ul', { class: 'pending optional', 'aria-label': 'Calls under way' });
  const finder = h('div', { class: 'stack finder', onkeydown: onFinderKey }, search.element, tabs, list, pending);
  const detail = h('section', { class: 'card stack detail', 'aria-label': 'Details', onkeydown: onDetailKey });
  const [alarm, split] = [h('div', { class: 'alarm', role: 'alert' }), h('div', { class: 'split' }, finder, detail)];
  const heading = ui.heading('Tools', 'Try tools, resources and prompts by hand.', menu);

  /** @type {Card[] | undefined} */
  let cards;
  /** @type {{ server: string, offer?: Offer, failure?: string | undefined, entry?: string | undefined }} */
  let opened = { server: '' };
  /** @type {{ words: string, matches: Match[] }} */
  let ranking = { words: '', matches: [] };
  let searching = Promise.resolve();
  /** @type {{ id: string, json?: string | undefined, failure?: string }} */
  let recording = { id: '' };
  /** @type {ReturnType<typeof detailOf> | undefined} */
  let form;
  /** What the details were last built from. While that stays the same they are left alone, and so is the focus. */
  let shownFrom = '';

  function chooseServer() {
    setSelection({ ...NOTHING_CHOSEN, server: menu.value, list: '' });
    follow(MENU_PAUSE_MS);
  }

  /** @param {Item} item */
  function choose({ kind, key }) {
    setSelection({ ...NOTHING_CHOSEN, [kind]: key, list: '' });
    render();
    split.classList.add('has-detail');
    detail.querySelector('h2')?.focus();
  }

  /** On a narrow screen the list and the details take turns, and on a wide one only the focus moves. */
  function backToList() {
    split.classList.remove('has-detail');
    (views.setTabStop(list) ?? search.input).focus();
  }

  /** @param {Event} event */
  async function onFinderKey(event) {
    views.moveByArrows(event, search.input, list);
    if (!(event instanceof KeyboardEvent && event.key === 'Enter' && event.target === search.input)) return;
    await searching;
    const best = list.firstElementChild;
    if (best instanceof HTMLElement && !event.isComposing) best.click();
  }

  /** @param {Event} event */
  function onDetailKey(event) {
    if (event instanceof KeyboardEvent && event.key === 'Escape' && !event.isComposing) backToList();
  }

  /** Searches run one after another, so fast typing skips the words in between. */
  async function rank() {
    const words = search.input.value.trim();
    if (words === ranking.words) return;
    // If the console does not answer, the frame around the page says so.
    ranking = { words, matches: words ? await ask('search', { query: words }).catch(() => []) : [] };
    renderList();
  }

  function renderList() {
    const [{ server, offer }, words, kind] = [opened, search.input.value.trim(), listedKind()];
    const matches = words ? ranking.matches : [];
    const ranked = matches.filter((match) => match.server === server).map((match) => match.tool);
    const found = (/** @type {Kind} */ of) => views.found(views.itemsOf(offer, of), words, of === 'tool' ? ranked : []);
    const failuresOf = (/** @type {Kind} */ of) =>
      new Set(views.KINDS[of].lists.flatMap((it) => offer?.failures[it] ?? []));
    const titleOf = (/** @type {Kind} */ of) =>
      `${views.KINDS[of].title} ${failuresOf(of).size > 0 ? '!' : found(of).length}`;
    const showList = (/** @type {Kind} */ choice) => {
      setFilter({ list: choice });
      renderList();
    };
    patch(
      tabs,
      offer &&
        ui.segments(
          'List',
          KINDS.map((of) => /** @type {const} */ ([of, titleOf(of)])),
          kind,
          showList,
        ),
    );

    const own = found(kind);
    const others = kind === 'tool' ? matches.filter((match) => match.server !== server) : [];
    const choices = [
      ...own
        .slice(0, MOST_LISTED)
        .map((item) => views.itemView(item, inAddress(kind) === item.key, () => choose(item))),
      ...others.slice(0, MOST_LISTED).map(views.matchView),
      ...(server || words ? [] : (cards ?? []).flatMap(views.serverView)),
    ];
    const failures = [...failuresOf(kind)].map((why) => ui.notice('bad', `The ${kind}s could not be listed: ${why}`));
    const isEmpty = (server ? offer : cards) && words === ranking.words && choices.length + failures.length === 0;
    const nothing = words
      ? 'Nothing matches. A server is searched once it has run.'
      : `There are no ${server ? kind : 'server'}s.`;
    const isCut = Math.max(own.length, others.length) > MOST_LISTED;
    const hint = isCut ? 'There are more. Search to see them.' : isEmpty && nothing;
    const focused = list.contains(document.activeElement) && document.activeElement?.getAttribute('data-key');
    patch(list, choices, failures, hint && h('p', { class: 'hint' }, hint), failures.length > 0 && retryButton());
    if (focused) /** @type {HTMLElement | null} */ (list.querySelector(`[data-key="${CSS.escape(focused)}"]`))?.focus();
    views.setTabStop(list);
    list.ariaBusy = String(words !== ranking.words);
  }

  const retryButton = () => h('div', {}, ui.button('restart', 'Try again', { onclick: () => load(true) }));

  /** @type {(from: unknown[], isWanted: boolean, build: () => Child) => void} */
  function showDetail(from, isWanted, build) {
    if (JSON.stringify(from) === shownFrom) return;
    const hadFocus = detail.contains(document.activeElement) || document.activeElement?.matches('body, h1, .pending a');
    [shownFrom, form] = [JSON.stringify(from), undefined];
    replace(
      detail,
      ui.button('back', 'Back to the list', { class: 'button plain back', onclick: backToList }),
      build(),
    );
    split.classList.toggle('has-detail', isWanted);
    if (hadFocus) (isWanted ? detail.querySelector('h2') : opened.offer && views.setTabStop(list))?.focus();
  }

  /** Returns what has to be said above a form that stays although it can no longer be run. */
  function renderDetail() {
    const [{ server, offer, failure }, kind] = [opened, chosenKind()];
    const wanted = kind && inAddress(kind);
    const item = kind && views.itemsOf(offer, kind).find(({ key }) => key === wanted);
    const address = ui.addressOf('tools', {
      server,
      ...(kind && { [kind]: wanted }),
      ...(inAddress('recording') && { recording: recording.id }),
    });
    const lacks = `${server} has no ${kind} “${wanted}”`;
    const title = (/** @type {string} */ text) => h('h2', { tabindex: -1 }, text);
    if (!server) {
      const advice = 'The console starts a copy of its own, unless the server is shared.';
      showDetail([], false, () => ui.empty('tools', 'Choose a server', advice));
    } else if (item) {
      const recorded = inAddress('recording') ? recording.json : undefined;
      showDetail([address, item], true, () => {
        form = detailOf({ address, server, name: item.name }, item, recorded);
        return form.elements;
      });
      return failure ?? (inAddress('recording') && recording.failure);
    } else if (form?.address === address) {
      return failure ?? `${lacks} any more.`;
    } else if (failure) {
      showDetail([server, failure], true, () => [
        title(`${server} could not be opened`),
        ui.notice('bad', failure),
        retryButton(),
      ]);
    } else if (!offer) {
      showDetail([server], true, () => ui.waiting(`Starting ${server}…`));
    } else if (kind) {
      const why = views.KINDS[kind].lists.map((it) => offer.failures[it]).find(Boolean);
      showDetail([address, why], true, () =>
        why ? [title(`The ${kind}s could not be listed`), ui.notice('bad', why), retryButton()] : title(lacks),
      );
    } else {
      const advice = 'A tool gets a form from its schema. Nothing is sent until you run it.';
      showDetail([address], false, () => ui.empty('tools', 'Choose something to try', advice));
    }
  }

  function render() {
    const selectors = new Set(['', ...(cards ?? []).flatMap((card) => card.selector ?? []), opened.server]);
    patch(
      menu,
      [...selectors].map((value) => h('option', { value, 'data-key': value }, value || 'All servers')),
    );
    if (menu.value !== opened.server) menu.value = opened.server;
    renderList();
    const problem = renderDetail();
    patch(alarm, problem && ui.notice('bad', problem));
    renderRequests();
  }

  function renderRequests() {
    const hadFocus = pending.contains(document.activeElement);
    form?.update();
    // The open form shows its own.
    patch(
      pending,
      pendingRequests()
        .filter(({ address }) => address !== form?.address)
        .map(views.pendingView),
    );
    if (hadFocus && !pending.contains(document.activeElement))
      (pending.querySelector('button') ?? heading.querySelector('h1'))?.focus();
  }

  /** Fetches the server's lists. Those that are there stay until then, unless this is to start over. */
  async function load(startsOver = false, pause = 0) {
    loading.abort();
    loading = new AbortController();
    const [{ server }, { signal }, id] = [opened, loading, inAddress('recording')];
    if (startsOver) opened = { server, entry: entryOf(server) };
    render();
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!server || signal.aborted) return;
    if (id && id !== recording.id) {
      recording = await askText('recording', { id }).then(
        (json) => ({ id, json: membersOf(json).get('arguments') ?? '{}' }),
        (error) => ({ id, failure: messageOf(error) }),
      );
    }
    const outcome = await askText('offer', { server }, signal)
      .then((json) => ({ offer: /** @type {Offer} */ (parse(json)), failure: undefined }))
      .catch((error) => ({ failure: messageOf(error) }));
    if (signal.aborted || !split.isConnected) return;
    opened = { ...opened, ...outcome };
    render();
  }

  /** Something that changes when the server's entry does, or its approval. @param {string} server */
  function entryOf(server) {
    const card = cards?.find(({ selector }) => selector === server);
    return cards && JSON.stringify([card?.selector, card?.definition, card?.obstacle]);
  }

  /** Makes the page show what the address says. */
  function follow(pause = 0) {
    const [server, id] = [inAddress('server'), inAddress('recording')];
    search.input.value = inAddress('q');
    search.input.placeholder = server ? 'Search' : 'Search all tools';
    searching = searching.then(rank);
    if (server === opened.server && ['', recording.id].includes(id)) return render();
    opened = { server };
    load(true, pause);
  }

  let wasPending = false;
  watchRequests(() => {
    if (!split.isConnected) return undefined;
    renderRequests();
    // A call may have changed the server's lists. After an error it may be stopped, and listing could start it.
    const state = form && requestAt(form.address)?.state;
    if (state?.kind === 'answered' && wasPending && membersOf(state.json).has('result')) load();
    wasPending = state?.kind === 'pending';
    return form?.address;
  });
  detail.addEventListener('keydown', (event) => ignoreRepeat(event) && event.stopPropagation(), { capture: true });
  follow();

  return {
    element: h('div', {}, heading, alarm, split),
    follow: () => follow(),
    update({ servers }) {
      cards = servers;
      const [before, entry] = [opened.entry, entryOf(opened.server)];
      opened = { ...opened, entry };
      if (before !== undefined && before !== entry) load();
      else render();
    },
  };
}

addEventListener('hashchange', () => location.hash.startsWith('#/tools') || loading.abort());
