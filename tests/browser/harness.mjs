// A console in a scratch home, open in Chromium. tests/it/console/browser.rs makes the home and runs these files.

/** @import { Locator, Page } from '../tools/node_modules/playwright-core/index.js' */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { after, afterEach } from 'node:test';
import playwright from '../tools/node_modules/playwright-core/index.js';

const { CHROMIUM, HOME } = process.env;
assert(CHROMIUM && HOME, 'run this through `cargo test console`, which gives it a scratch home');

export const SECRET = 'sk-canary-4815162342';
export const EVERYTHING = {
  command: 'mcp-server-everything',
  env: { API_TOKEN: SECRET },
  description: 'The reference server',
};
export const ODD = { command: 'node', args: [`${import.meta.dirname}/odd-server.mjs`] };

/** @param {Record<string, object>} mcpServers */
export const configure = (mcpServers, groups = {}) =>
  writeFileSync(`${HOME}/.mcp-master.json`, JSON.stringify({ mcpServers, groups }));

/** @type {(() => unknown)[]} */
const cleanUps = [];
after(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

/**
 * Starts mcpsel, and returns when it has printed a line that matches.
 * @param {string} words
 * @param {RegExp} ready
 */
export async function start(words, ready, home = HOME) {
  const child = spawn('mcpsel', words.split(' '), { env: { ...process.env, HOME: home } });
  const exited = once(child, 'exit');
  const stop = () => child.kill() && exited;
  cleanUps.push(stop);
  /** @type {string[]} */
  const said = [];
  /** @type {string} */
  const found = await new Promise((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on(
        'line',
        (line) => said.push(line) && ready.test(line) && resolve(ready.exec(line)?.[0] ?? ''),
      );
    }
    exited.then(() => reject(new Error(`mcpsel ${words} ended:\n${said.join('\n')}`)));
  });
  return { found, pid: child.pid, stop };
}

/** @param {string} flags */
export const startServe = (flags) => start(`serve --listen 0 ${flags}`, /http:\S+\/mcp/);

/**
 * Opens a session with a `serve`, and returns the function that calls a tool in it.
 * @param {string} url
 */
export async function connect(url) {
  const token = readFileSync(`${HOME}/.local/state/mcpsel/token`, 'utf8').trim();
  const headers = new Headers({ authorization: `Bearer ${token}`, 'content-type': 'application/json' });
  let id = 0;
  /** @type {(method: string, params: object) => Promise<string>} */
  const request = async (method, params) => {
    const response = await fetch(url, {
      method: 'POST',
      headers,
      body: JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params }),
    });
    const session = response.headers.get('mcp-session-id');
    if (session) headers.set('mcp-session-id', session);
    return response.text();
  };
  await request('initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  });
  return (/** @type {string} */ name, input = {}) => request('tools/call', { name, arguments: input });
}

/** What no page may do: throw, break its content policy, open a dialog, or reach another address. @type {string[]} */
const faults = [];
afterEach(() => assert.deepEqual(faults.splice(0), []));

export async function openConsole(flags = '') {
  const {
    found: address,
    stop,
    pid,
  } = await start(`console --no-open --listen 0 ${flags}`.trim(), /http:\S+#token=\w+/);
  const browser = await playwright.chromium.launch({ executablePath: CHROMIUM ?? '' });
  cleanUps.push(() => browser.close());
  const permissions = ['clipboard-read', 'clipboard-write'];
  const page = await (await browser.newContext({ viewport: { width: 1440, height: 900 }, permissions })).newPage();
  const { origin } = new URL(address);
  page.setDefaultTimeout(45_000);
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(`${origin}/`) || faults.push(`request: ${request.url()}`));
  await page.goto(address);
  await page.getByText('live', { exact: true }).waitFor();
  /** @param {string} place */
  const go = async (place) => {
    await page.goto(`${origin}/#/${place}`);
    await page.reload();
  };
  return { page, address, go, stop, pid };
}

/** @type {(within: Page | Locator, name: string | RegExp) => Promise<void>} */
export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

/** @type {(within: Page | Locator, text: string | RegExp) => Promise<void>} */
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/** @type {(page: Page, name: string) => Locator} */
export const field = (page, name) => page.locator(`form [aria-label="${name}"]`);

/**
 * Presses the form's button, and returns the result once it has come.
 * @param {Page} page
 */
export async function run(page, verb = 'Run') {
  await press(page, verb);
  const result = page.getByRole('region', { name: 'Result' });
  await result.getByRole('heading', { name: 'Result' }).waitFor();
  return result;
}
