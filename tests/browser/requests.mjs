// Slow calls, and servers that change or fail behind an open form.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { configure, field, ODD, openConsole, press, run, sees } from './harness.mjs';

const odd = (/** @type {string[]} */ ...flags) => ({ ...ODD, args: [...ODD.args, ...flags] });
const SLOW = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
const configureWith = (more = {}) => configure({ odd: odd(), ...more });

configureWith();
const { page, go } = await openConsole();

const visit = (/** @type {string} */ name) => page.getByRole('navigation').getByRole('link', { name }).click();
const underWay = page.getByRole('list', { name: 'Calls under way' }).getByRole('listitem');
const result = page.getByRole('region', { name: 'Result' });

/** Runs a tool of the open server, and returns its text. @param {string} tool */
async function answerOf(tool) {
  await press(page, new RegExp(`^${tool}`));
  return (await run(page)).locator('pre').innerText();
}

test('seven slow calls show their progress, and leave the page usable', async () => {
  await go('tools?server=odd');
  for (const name of SLOW) {
    await press(page, new RegExp(`^slow-${name}`));
    await press(page, 'Run');
    await sees(result, /1 of 4 · Reading$/);
  }
  assert.equal(await answerOf('tally'), '7 called, 0 cancelled');
  assert.equal(await underWay.getByRole('progressbar').count(), 7);
});

test('a call outlives a change of page and a reload, and can then be cancelled', async () => {
  await visit('Servers');
  await page.reload();
  await visit('Tools');
  await press(page, 'Cancel slow-a');
  await underWay.filter({ hasText: 'slow-a' }).waitFor({ state: 'detached' });
  await underWay.getByRole('link', { name: /^slow-b/ }).click();
  await press(page, 'Cancel');
  await sees(result, 'The request was cancelled.');
  assert.equal(await page.locator(':focus').innerText(), 'Run');
  assert.equal(await answerOf('tally'), '7 called, 2 cancelled');
});

test('an answer that comes while another form is open is announced, and waits at its own', async () => {
  await answerOf('finish');
  await sees(page.locator('.toasts'), 'slow-c on odd has answered.');
  await press(page, /^slow-c/);
  await sees(result, 'finished');
});

test('a double click or a held key runs once, however quick the call is', async () => {
  await press(page, /^count/);
  const button = page.getByRole('button', { name: 'Run' });
  await button.hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await sees(result, 'run 1');
  }
  for (const _ of ['pressed', 'held']) {
    await page.keyboard.down('Enter');
    await sees(result, 'run 2');
  }
  await page.keyboard.up('Enter');
  assert.equal(await (await run(page)).locator('pre').innerText(), 'run 3');
});

test('a call whose server dies says so, and the next one works', async () => {
  await press(page, /^crash/);
  await sees(await run(page), /exit/);
  assert.equal(await answerOf('count'), 'run 1');
});

test('a server that is stopped during a call stays stopped', async () => {
  configureWith({ uncached: odd('--fail=prompts/list') });
  await go('tools?server=uncached&tool=slow-a');
  await press(page, 'Run');
  await sees(result, /Reading$/);
  /** @type {string[]} */
  const asked = [];
  page.on('request', (request) => asked.push(request.url()));
  execFileSync('mcpsel', ['stop', 'uncached']);
  await sees(result, /stopped/);
  await page.waitForResponse(/overview$/);
  assert(!asked.some((url) => url.endsWith('offer')));
});

test('an entry that is changed behind its form gives the new form, keeps the input, and is what runs', async () => {
  await go('tools?server=odd&tool=greet');
  await field(page, 'name').fill('Ann');
  configureWith({ odd: odd('--formal') });
  await field(page, 'title').waitFor();
  assert.equal(await (await run(page)).locator('pre').innerText(), 'Good day, Ann');
});

test('an entry that is removed behind its form is refused, and the input stays', async () => {
  configure({ other: odd() });
  await sees(page.getByRole('alert'), 'no server odd is configured');
  await press(page, 'Run');
  await sees(result, 'no server odd is configured');
  configureWith();
  await field(page, 'title').waitFor({ state: 'detached' });
  assert.equal(await (await run(page)).locator('pre').innerText(), 'Hi, Ann');
});

test('a list that fails shows its cause, and the others still work', async () => {
  configureWith({ toolless: odd('--fail=tools/list'), promptless: odd('--fail=prompts/list') });
  await go('tools?server=toolless');
  await sees(page, /The tools could not be listed: .*the index is locked/s);
  await go('tools?server=promptless');
  assert.equal(await answerOf('count'), 'run 1');
  await press(page, /^Prompts/);
  await sees(page, /The prompts could not be listed: .*the index is locked/s);
});

test('a server that cannot start shows why, and opens once its entry is mended', async () => {
  configureWith({ db: { command: 'sh', args: ['-c', 'echo FATAL: $((6 * 7)) >&2; exit 1'] } });
  await go('tools?server=db');
  await sees(page, 'FATAL: 42');
  configureWith({ db: odd() });
  await sees(page, 'Choose something to try');
});
