import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { configure, connect, EVERYTHING, openConsole, press, sees, startServe } from './harness.mjs';

const { page, address, stop } = await openConsole();
/** @param {string} name */
const card = (name) => page.getByRole('article', { name, exact: true });

/** The server's process in the session of that agent, as `ps` has it. @param {string} agent */
function pidIn(agent) {
  /** @type {{ sessions: { agent: string, servers: { pid: number | null }[] }[] }} */
  const { sessions } = JSON.parse(execFileSync('mcpsel', ['ps', '--json'], { encoding: 'utf8' }));
  return sessions.find((session) => session.agent === agent)?.servers[0]?.pid;
}

test('with no servers it says how to add one, and the token has left the address', async () => {
  await sees(page, 'No servers yet');
  assert(!page.url().includes('token'));
});

test('a server that is added to the master file appears by itself', async () => {
  configure({
    everything: EVERYTHING,
    crashing: { command: 'sh', args: ['-c', 'echo no database >&2; exit 3'] },
    broken: { args: [] },
  });
  await sees(card('everything'), 'The reference server');
  await sees(card('broken').locator('.badge'), 'broken');
});

test('a server is started, restarted and stopped, and its card follows', async () => {
  await press(card('everything'), 'Start');
  await sees(card('everything'), /^running · \d+ MB/);
  assert.match(await card('everything').locator('.figures').innerText(), /^Tools\s+\d\d\s+Tokens\s+~\d/);
  const first = pidIn('console');
  await press(card('everything'), 'Restart');
  await sees(page, 'everything: restarted');
  assert(first && pidIn('console') && pidIn('console') !== first);
  await press(card('everything'), 'Stop');
  await sees(card('everything').locator('.badge'), 'off');
  assert.equal(pidIn('console'), null);
});

test('the focus stays on the card when Stop gives way to Start', async () => {
  await press(card('everything'), 'Start');
  await card('everything').getByRole('button', { name: 'Stop', exact: true }).press('Enter');
  await card('everything').locator('button:focus', { hasText: 'Start' }).waitFor();
});

test('its stderr can be searched, by keyboard alone', async () => {
  await card('everything').getByRole('button', { name: 'Stderr' }).press('Enter');
  await sees(page.getByRole('log'), /started, pid \d+/);
  await page.keyboard.press('/');
  await page.keyboard.type('stdio');
  assert.equal(await page.getByRole('log').locator('span').first().innerText(), 'Starting default (STDIO) server...');
  await page.getByRole('button', { name: 'Close' }).press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
});

test('a server that fails to start shows the cause', async () => {
  await press(card('crashing'), 'Start');
  await sees(card('crashing'), /no database/);
  await sees(card('crashing').locator('.badge'), 'failed');
});

test('the server of another session is shown there, and is controlled there', async () => {
  const { found: url, pid } = await startServe('--flat everything');
  await connect(url);
  execFileSync('mcpsel', ['start', 'everything', '--session', String(pid)]);
  const first = pidIn('serve');
  await press(card('everything'), `Restart in serve ${pid}`);
  await sees(page, `in session ${pid}: restarted`);
  assert(first && pidIn('serve') && pidIn('serve') !== first);
});

test("a project's server that is not approved has no way to start", async () => {
  writeFileSync('.mcp.json', JSON.stringify({ mcpServers: { cloned: { command: 'true' } } }));
  await sees(card('cloned'), 'mcpsel trust');
  assert.deepEqual(await card('cloned').locator('button, a').allInnerTexts(), ['Stderr']);
});

test('without the token it asks for it', async () => {
  await page.evaluate(() => sessionStorage.clear());
  await page.getByLabel('Token').fill(address);
  await press(page, 'Unlock');
  await card('everything').waitFor();
});

test('when the console has ended the page says so', async () => {
  await stop();
  await sees(page.getByRole('alert'), 'The console does not answer');
});
