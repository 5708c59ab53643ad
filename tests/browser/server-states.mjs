// The Servers page while servers die, hang, change and share their names.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { configure, ODD, openConsole, press, sees, start, startServe } from './harness.mjs';

const { HOME } = process.env;
const { page, go, pid: consolePid } = await openConsole();
/** @param {string} name */
const card = (name) => page.getByRole('article', { name, exact: true });
/** @type {(name: string, state: string) => Promise<void>} */
const shows = (name, state) => sees(card(name).locator('.badge'), new RegExp(`^${state}$`));
/** A server that writes this to stderr as it starts. @param {string} script */
const saying = (script) => ({ command: 'sh', args: ['-c', `${script} >&2; exec node "$0"`, ...ODD.args] });

/** The server's process in that session, as `ps` has it. @type {(session: number | undefined, name: string) => number} */
function pidOf(session, name) {
  /** @type {{ sessions: { pid: number, servers: { name: string, pid: number }[] }[] }} */
  const { sessions } = JSON.parse(execFileSync('mcpsel', ['ps', '--json'], { encoding: 'utf8' }));
  const pid = sessions.find((it) => it.pid === session)?.servers.find((it) => it.name === name)?.pid;
  assert(pid, `${name} has no process`);
  return pid;
}

test('a server of a serve that has no client is started and restarted, and shows as failed once killed', async () => {
  configure({ odd: ODD });
  const { pid, stop } = await startServe('odd');
  await press(card('odd'), `Start in serve ${pid}`);
  await sees(page, `in session ${pid}: started`);
  const first = pidOf(pid, 'odd');
  await press(card('odd'), `Restart in serve ${pid}`);
  await sees(page, `in session ${pid}: restarted`);
  assert.notEqual(pidOf(pid, 'odd'), first);

  await press(card('odd'), 'Start');
  await sees(page, /^odd: started/);
  process.kill(pidOf(pid, 'odd'), 'SIGKILL');
  await shows('odd', 'failed');
  await sees(card('odd').getByRole('listitem').filter({ hasText: 'this console' }), /^running/);
  await stop();
  await shows('odd', 'running');
});

test('a running server whose entry changes says so, and one that is removed keeps its Stop', async () => {
  configure({ odd: saying('echo changed') });
  await sees(card('odd'), 'by an older entry');
  configure({});
  await sees(card('odd'), 'not configured here');
  const pid = pidOf(consolePid, 'odd');
  await card('odd').getByRole('button', { name: 'Stop', exact: true }).press('Enter');
  await sees(page, 'No servers yet');
  assert.throws(() => process.kill(pid, 0));
  await page.locator('input:focus').waitFor();
});

test('a server at a URL is not called running, since its death cannot be seen', async () => {
  configure({ odd: ODD });
  const { found: url, stop } = await startServe('odd');
  const token = readFileSync(`${HOME}/.local/state/mcpsel/token`, 'utf8').trim();
  configure({ far: { url, headers: { Authorization: `Bearer ${token}` } } });
  await press(card('far'), 'Start');
  await shows('far', 'opened');
  await sees(page, '0 running');
  await press(card('far'), 'Stop');
  await shows('far', 'off');
  await stop();
});

test('a server that hangs at its start is stopped', async () => {
  configure({ hanging: { command: 'sleep', args: ['600'], startTimeout: 600_000 } });
  await press(card('hanging'), 'Start');
  await shows('hanging', 'starting');
  const pid = pidOf(consolePid, 'hanging');
  await press(card('hanging'), 'Stop');
  await shows('hanging', 'off');
  assert.throws(() => process.kill(pid, 0));
  assert.equal(await page.locator('.toast.bad').count(), 0);
});

test("a project's first server appears by itself, and two of one name each have their own state", async () => {
  configure({ db: saying('echo from the master file') });
  await shows('db', 'off');
  writeFileSync('.mcp.json', JSON.stringify({ mcpServers: { db: saying('echo from this project') } }));
  await sees(page, 'needs approval');
  await press(card('db'), 'Start');
  await shows('db', 'running');
  assert.deepEqual(await page.locator('.server .badge').allInnerTexts(), ['running', 'needs approval']);
});

test("another project's server of the same name has a card and a stderr of its own", async () => {
  const [here, there] = [process.cwd(), `${HOME}/elsewhere`];
  mkdirSync(`${there}/.git`, { recursive: true });
  process.chdir(there);
  writeFileSync('.mcp.json', JSON.stringify({ mcpServers: { db: saying('echo from another project') } }));
  execFileSync('mcpsel', ['trust', '--yes'], { stdio: 'pipe' });
  const { pid, stop } = await start('serve --listen 0 ++project', /http:\S+\/mcp/);
  process.chdir(here);
  const other = page.getByRole('article').filter({ hasText: 'not configured here' });
  await press(other, `Start in serve ${pid}`);
  await sees(other.locator('.badge'), 'running');
  assert.deepEqual(await page.locator('.server .badge').allInnerTexts(), ['running', 'needs approval', 'running']);
  await press(other, 'Stderr');
  await sees(page.getByRole('log'), 'from another project');
  assert.doesNotMatch(await page.getByRole('log').innerText(), /master file/);
  await page.keyboard.press('Escape');
  await stop();
});

test('the filter finds any word on a card, and a reload keeps it', async () => {
  configure({ db: ODD, docs: { url: 'http://127.0.0.1:1/mcp' } }, { reading: ['docs'] });
  await card('docs').waitFor();
  const titles = () => page.locator('.server h2').allInnerTexts();
  for (const [words, title] of Object.entries({ 'this console': 'db', '+reading': 'docs', http: 'docs' })) {
    await page.getByRole('searchbox').fill(words);
    assert.deepEqual(await titles(), [title], words);
  }
  await page.reload();
  await card('docs').waitFor();
  assert.deepEqual([await page.getByRole('searchbox').inputValue(), await titles()], ['http', ['docs']]);
});

test("a failure's stderr comes as lines, and a long one says where it is cut", async () => {
  configure({ loud: { command: 'sh', args: ['-c', 'seq 700 >&2; exit 1'] } });
  const { pid, stop } = await startServe('loud');
  await go('servers');
  await press(card('loud'), `Start in serve ${pid}`);
  assert.match(await page.locator('.toast.bad').innerText(), /699\n\s*700/);
  await card('loud').getByRole('button', { name: 'Stderr' }).press('Enter');
  await sees(page.getByRole('dialog'), 'These are the last 500 lines. mcpsel log loud --stderr');
  assert.match(await page.getByRole('log').locator('span').last().innerText(), /^failed: /);
  await stop();
});

test('the open stderr outlasts a reload, Escape returns the focus to its button, and Back opens it again', async () => {
  await page.reload();
  await sees(page.getByRole('log'), /^700$/);
  await page.keyboard.press('Escape');
  await card('loud').locator('button:focus', { hasText: 'Stderr' }).waitFor();
  await page.goBack();
  await sees(page.getByRole('log'), /^700$/);
  await page.keyboard.press('Escape');
});

test('a console that is suspended is not shown as live', async () => {
  assert(consolePid);
  process.kill(consolePid, 'SIGSTOP');
  try {
    await sees(page.getByRole('alert'), 'If it is suspended');
    await sees(page.locator('.status'), 'not connected');
  } finally {
    process.kill(consolePid, 'SIGCONT');
  }
  await sees(page.locator('.status'), /^live$/);
});
