// The Calls page with a full log, and while more calls arrive.

import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync } from 'node:fs';
import { test } from 'node:test';
import { configure, connect, ODD, openConsole, press, sees, startServe } from './harness.mjs';

const OUTCOMES = ['ok', 'tool-error', 'error', 'failed', 'refused', 'cancelled', 'ok', 'ok', 'ok', 'ok'];
const folder = `${process.env.HOME}/.local/state/mcpsel/log`;
const began = Date.now() - 60_000;
let logged = 0;

/** Adds calls of `tool-1`, `tool-2` and so on to the log. @param {number} count */
function log(count) {
  const lines = Array.from({ length: count }, () => {
    const [time, outcome] = [new Date(began + ++logged), OUTCOMES[logged % 10]];
    const call = { time, session: '1', server: 'old', tool: `tool-${logged}`, durationMs: 5, bytes: 9, outcome };
    return `${JSON.stringify(call)}\n`;
  });
  appendFileSync(`${folder}/calls.jsonl`, lines.join(''));
}

mkdirSync(folder, { recursive: true, mode: 0o700 });
log(10_000);
configure({ a: ODD, b: ODD }, { few: ['a:endless', 'b'] });
const { page, go } = await openConsole();
const firstTool = () => page.locator('tbody .link').first();
/** @type {(calls: string, failed: string) => Promise<void>} */
const sumsUp = (calls, failed) =>
  page
    .locator('.summary .figures')
    .filter({ hasText: new RegExp(`^Calls${calls}Failed${failed}Median`) })
    .waitFor();

test('10,000 calls are kept, and "failed" chooses those that the summary counts as failed', async () => {
  await go('calls');
  await sumsUp('10,000', '4,000');
  await page.getByLabel('Outcome').selectOption({ label: 'failed' });
  await sumsUp('4,000', '4,000');
});

test('the filters, the page of older calls and the open call outlast a reload, Back and another page', async () => {
  await page.getByLabel('Server').selectOption('old');
  await press(page, 'Older');
  await press(page, 'tool-9744');
  await page.reload();
  await sees(page.getByRole('dialog'), 'old · tool-9744');
  await page.keyboard.press('Escape');
  await page.locator('button:focus', { hasText: 'tool-9744' }).waitFor();
  await page.getByRole('link', { name: 'Servers' }).click();
  await page.getByRole('link', { name: 'Calls' }).click();
  await sees(firstTool(), 'tool-9744');
  assert.equal(await page.getByLabel('Server').inputValue(), 'old');
  await press(page, 'Newer');
  await sees(firstTool(), 'tool-9994');
  await page.goBack();
  await sees(firstTool(), 'tool-9744');
  await sumsUp('4,000', '4,000');
});

test('a row stays where it is while it is read, with the pointer or by keyboard', async () => {
  await go('calls');
  const row = page.getByRole('button', { name: 'tool-9998', exact: true });
  await row.hover();
  const box = await row.boundingBox();
  log(150);
  await sees(page, '150 newer calls');
  assert.deepEqual(await row.boundingBox(), box);

  await firstTool().press('ArrowDown');
  await page.mouse.move(0, 0);
  log(1);
  await sees(page, '151 newer calls');
  assert.deepEqual([await page.locator(':focus').innerText(), await row.boundingBox()], ['tool-9999', box]);
  await press(page, 'Latest');
  await sees(firstTool(), 'tool-10151');
});

test("a call that a group's filter refuses is listed", async () => {
  const call = await connect(`${(await startServe('--flat')).found}/few`);
  assert.match(await call('a__create-ticket'), /Unknown tool/);
  await go('calls?server=a');
  await sees(page.getByRole('row').filter({ hasText: 'create-ticket' }), 'refused');
  await sumsUp('1', '1');
});
