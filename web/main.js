// The frame around the pages: navigation, the theme, and keeping the open page up to date.

/** @import { Overview, Page } from './types.js' */
import { ApiError, ask, messageOf, takeTokenFromAddress, useToken } from './api.js';
import { h, patch, replace } from './dom.js';
import { icon } from './icons.js';
import { callsPage } from './pages/calls.js';
import { endpointsPage } from './pages/endpoints.js';
import { serversPage } from './pages/servers.js';
import { toolsPage } from './pages/tools.js';
import { badge, empty, iconButton, notice, toasts } from './widgets.js';

const REFRESH_MS = 1500;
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
/** @type {Overview | undefined} */
let overview;
/** Answers can overtake each other, and only the latest request's counts. */
let [requested, shown] = [0, 0];

/** @param {boolean} [reread] Whether the config files are to be read anew. */
async function refresh(reread = false) {
  const number = ++requested;
  try {
    const fetched = await ask('overview', { reread });
    if (number < shown) return;
    [overview, shown] = [fetched, number];
    patch(status, badge('live', 'good'), h('span', { class: 'quiet version' }, `v${overview.version}`));
    await page?.update(overview);
    patch(alarm);
  } catch (error) {
    patch(status, badge('not connected', 'bad'));
    if (error instanceof ApiError && error.status === 401) lock();
    else patch(alarm, notice('bad', messageOf(error)));
  }
}

function lock() {
  if (!page) return;
  [page, overview] = [undefined, undefined];
  const input = h('input', { type: 'password', required: true, autocomplete: 'off', 'aria-label': 'Token' });
  /** @param {Event} event */
  const unlock = (event) => {
    event.preventDefault();
    useToken(input.value.replace(/.*token=/, ''));
    navigate();
  };
  const form = h('form', { class: 'row', onsubmit: unlock }, input, h('button', { class: 'button primary' }, 'Unlock'));
  const advice = 'Open the address that `mcpsel console` printed, or paste it here. Each start makes a new token.';
  for (const panel of document.querySelectorAll('dialog')) panel.close();
  replace(alarm);
  replace(content, empty('lock', 'This console needs its token', advice, form));
  input.focus();
}

async function navigate() {
  await takeTokenFromAddress();
  const [path, query] = location.hash.split('?');
  const found = PAGES.find(({ name }) => path === `#/${name}`) ?? PAGES[0];
  if (!found) return;
  const isFirst = !overview;
  document.title = `${found.title} · mcpsel`;
  const link = (/** @type {typeof found} */ { name, title }) =>
    h('a', { href: `#/${name}`, 'aria-current': name === found.name && 'page' }, icon(name), title);
  patch(links, PAGES.map(link));
  for (const panel of document.querySelectorAll('dialog')) panel.close();
  page = found.open(new URLSearchParams(query), refresh);
  replace(content, page.element);
  scrollTo(0, 0);
  if (!isFirst) page.element.querySelector('h1')?.focus();
  // What is known already is shown at once. If that fails, so will the refresh, which says why.
  if (overview) await Promise.resolve(page.update(overview)).catch(() => {});
  await refresh(isFirst);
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
  const isTyping = event.target instanceof Element && event.target.matches('input, textarea, select');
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
addEventListener('hashchange', navigate);
addEventListener('keydown', focusSearchOnSlash);

await navigate();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (page && !document.hidden) await refresh();
}
