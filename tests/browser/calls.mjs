import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  configure,
  connect,
  EVERYTHING,
  field,
  openConsole,
  press,
  run,
  SECRET,
  sees,
  startServe,
} from './harness.mjs';

configure({ everything: EVERYTHING });
const { page, go } = await openConsole();
const call = await connect((await startServe('--flat --record')).found);
const tools = () => page.locator('tbody .link').allInnerTexts();

test('with no calls it says where they come from', async () => {
  await go('calls');
  await sees(page, 'No calls yet');
});

test('calls appear by themselves, the newest first, with a chart', async () => {
  await call('echo', { message: `first ${SECRET}` });
  await sees(page, 'echo');
  await call('get-sum', { a: 'not a number' });
  await page.getByRole('img', { name: 'Chart of 2 calls' }).waitFor();
  assert.deepEqual(await tools(), ['get-sum', 'echo']);
  assert.match(await page.locator('.summary .figures').innerText(), /^Calls\s+2\s+Failed\s+1\s+Median/);
  assert((await page.locator('.chart circle').count()) > 0);
});

test('the filters narrow the table and the chart', async () => {
  await page.getByLabel('Outcome').selectOption('tool-error');
  assert.deepEqual(await tools(), ['get-sum']);
  await page.getByRole('img', { name: 'Chart of 1 call', exact: true }).waitFor();
  await page.getByRole('searchbox').fill('echo');
  await sees(page, 'No call matches');
  await page.getByLabel('Outcome').selectOption('');
  assert.deepEqual(await tools(), ['echo']);
});

test('a recorded call is opened, edited and sent again', async () => {
  await press(page, 'echo');
  await sees(page.getByRole('dialog'), 'Echo: first ***');
  await page.getByRole('link', { name: 'Edit and send again' }).click();
  assert.equal(await field(page, 'message').inputValue(), 'first ***');
  await sees(page, 'Fill those in before you run it');
  await field(page, 'message').fill('second');
  await sees(await run(page), 'Echo: second');
});

test('a call that was not recorded says how to record', async () => {
  await go('calls');
  await page.getByRole('img', { name: 'Chart of 3 calls' }).waitFor();
  await page.getByRole('button', { name: 'echo' }).first().click();
  await sees(page.getByRole('dialog'), 'This call was not recorded');
});
