// The frame around the pages: navigation, the theme, and keeping the open page up to date.

/** @import { Overview, Page } from './types.js' */
import { ApiError, ask, askOtherTabs, messageOf, shareToken, takeTokenFromAddress, useToken } from './api.js';
import { h, patch, replace } from './dom.js';
import { icon } from './icons.js';
import { callsPage } from './pages/calls.js';
import { endpointsPage } from './pages/endpoints.js';
import { serversPage } from './pages/servers.js';
import { toolsPage } from './pages/tools.js';
import { currentPlace, keepScrollPositions, keptScrollPosition, lastAddress, noteAddress } from './router.js';
import { badge, empty, iconButton, notice, toasts } from './widgets.js';

const REFRESH_MS = 1500;
/** A console that is suspended still accepts requests, so only its silence tells. */
const PATIENCE_MS = 6000;
const THEME_KEY = 'mcpsel-theme';

/** @type {{ name: 'servers' | 'tools' | 'calls' | 'endpoints', title: string, open: (query: URLSearchParams, refresh: () => Promise<void>) => Page }[]} */
const PAGES = [
  { name: 'servers', title: 'Servers', open: serversPage },
  { name: 'tools', title: 'Tools', open: toolsPage },
  { name: 'calls', title: 'Calls', open: callsPage },
  { name: 'endpoints', title: 'Endpoints', open: endpointsPage },
];

const links = h('nav', { 'aria-label': 'Pages' });
const status = h('div', { class: 'status' });
const alarm = h('div', { class: 'alarm', role: 'alert' });
const content = h('div');

/** @type {Page | undefined} It is undefined while the console is locked. */
let page;
let pageName = '';
/** @type {Overview | undefined} */
let overview;
/** Answers can overtake each other, and only the latest request's counts. */
let [requested, shown] = [0, 0];

/** @param {string} why */
function showDisconnected(why) {
  patch(status, badge('not connected', 'bad'));
  patch(alarm, notice('bad', why));
  content.classList.add('outdated');
}

async function refresh() {
  const number = ++requested;
  const silence = 'The console does not answer, so this page is out of date. If it is suspended, resume it with `fg`.';
  const timer = setTimeout(() => number > shown && showDisconnected(silence), PATIENCE_MS);
  try {
    const fetched = await ask('overview', {});
    if (number < shown) return;
    overview = fetched;
    await page?.update(overview);
    shown = Math.max(shown, number);
    patch(status, badge('live', 'good'), h('span', { class: 'quiet version' }, `v${fetched.version}`));
    patch(alarm);
    content.classList.remove('outdated');
  } catch (error) {
    if (number < shown) return;
    if (error instanceof ApiError && error.status === 401) lock();
    else showDisconnected(messageOf(error));
  } finally {
    clearTimeout(timer);
  }
}

function closePanels() {
  // Closing one would take it out of the address, which by now is the next page's.
  for (const panel of document.querySelectorAll('dialog')) panel.remove();
}

function lock() {
  if (!page) return;
  [page, overview] = [undefined, undefined];
  const input = h('input', { type: 'password', required: true, autocomplete: 'off', 'aria-label': 'Token' });
  /** @param {Event} event */
  const unlock = async (event) => {
    event.preventDefault();
    useToken(input.value.replace(/.*token=/, ''));
    await navigate();
    if (!page) patch(alarm, notice('bad', 'That token is wrong, or is from an earlier start of the console.'));
  };
  const form = h('form', { class: 'row', onsubmit: unlock }, input, h('button', { class: 'button primary' }, 'Unlock'));
  const advice = 'Open the address that `mcpsel console` printed, or paste it here. Each start makes a new token.';
  closePanels();
  patch(status, badge('locked', 'warn'));
  replace(alarm);
  content.classList.remove('outdated');
  replace(content, empty('lock', 'This console needs its token', advice, form));
  input.focus();
  askOtherTabs();
}

/** Each page's link leads back to where the user left that page. */
function showLinks() {
  const link = (/** @type {(typeof PAGES)[number]} */ { name, title }) =>
    h('a', { href: lastAddress(name), 'aria-current': name === pageName && 'page' }, icon(name), title);
  patch(links, PAGES.map(link));
}

async function navigate() {
  await takeTokenFromAddress();
  const found = PAGES.find(({ name }) => name === currentPlace().page);
  if (!found) {
    history.replaceState(null, '', lastAddress('servers'));
    return navigate();
  }
  const [{ query }, position, isFirst] = [currentPlace(), keptScrollPosition(), !overview];
  const staying = found.name === pageName ? page : undefined;
  pageName = found.name;
  noteAddress();
  if (staying?.follow) return staying.follow(query);

  document.title = `${found.title} · mcpsel`;
  closePanels();
  const opened = found.open(query, refresh);
  page = opened;
  replace(content, opened.element);
  scrollTo(0, 0);
  if (!isFirst) opened.element.querySelector('h1')?.focus();
  // What is known already is shown at once. If that fails, so will the refresh, which says why.
  const shownAtOnce = overview && Promise.resolve(opened.update(overview)).catch(() => {});
  await (shownAtOnce ?? refresh());
  if (page === opened && position > 0) scrollTo(0, position);
  if (shownAtOnce) await refresh();
}

/** The system's theme holds until the user chooses the other. */
function switchTheme() {
  const root = document.documentElement;
  const usual = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (root.dataset.theme || usual) === 'dark' ? 'light' : 'dark';
  root.dataset.theme = next === usual ? '' : next;
  localStorage.setItem(THEME_KEY, root.dataset.theme);
}

/** @param {KeyboardEvent} event */
function focusSearchOnSlash(event) {
  const isTyping = event.target instanceof Element && event.target.matches('input:not([type=radio]), textarea');
  const search = (document.querySelector('dialog') ?? content).querySelector('input[type=search]');
  if (event.key === '/' && !isTyping && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
}

document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? '';
document.body.append(
  h(
    'aside',
    { class: 'sidebar' },
    h('div', { class: 'brand' }, h('img', { src: 'icon.svg', alt: '' }), 'mcpsel'),
    links,
    h('footer', {}, status, iconButton('theme', 'Switch between light and dark', { onclick: switchTheme })),
  ),
  h('main', {}, alarm, content),
  toasts,
);
keepScrollPositions();
shareToken(() => !page, navigate);
addEventListener('hashchange', navigate);
addEventListener('addressnoted', showLinks);
addEventListener('keydown', focusSearchOnSlash);

await navigate();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (page && !document.hidden) await refresh();
}
