// What a form refuses to send, what it keeps, and the text of what comes back.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configure, field, ODD, openConsole, press, run, SECRET, sees } from './harness.mjs';

configure({ odd: { ...ODD, env: { PORT: '3000', LEVEL: 'debug', NOTES: '/srv/notes', API_TOKEN: SECRET } } });
const { page, go } = await openConsole('--record');

const sent = async () => (await (await run(page)).locator('pre').innerText()).replace('got ', '');
const jsonText = () => field(page, 'Arguments as JSON').inputValue();
const copied = () => page.evaluate(() => navigator.clipboard.readText());
const visit = (/** @type {string} */ name) => page.getByRole('navigation').getByRole('link', { name }).click();

/** @type {(tool: string, values: Record<string, string>) => Promise<void>} */
async function fill(tool, values) {
  await go(`tools?server=odd&tool=${tool}`);
  await press(page, 'Reset');
  for (const [name, value] of Object.entries(values)) await field(page, name).pressSequentially(value);
}

/** Presses Run, and returns each marked field's message. Nothing may have been sent. */
async function refused() {
  await press(page, 'Run');
  await page.locator('[aria-invalid]:focus').waitFor();
  assert.equal(await page.locator('.output > *').count(), 0);
  const marks = await page
    .locator('[aria-invalid]')
    .evaluateAll((all) =>
      all.map((it) => [it.ariaLabel, document.getElementById(it.getAttribute('aria-describedby') ?? '')?.textContent]),
    );
  return Object.fromEntries(marks);
}

/** @param {string} tool */
async function openLatestCall(tool) {
  await go('calls');
  const newest = page.locator('tbody tr').first().filter({ hasText: tool });
  await newest.getByRole('button').click();
  await sees(page, 'Edit and send again');
}

test('ordinary values of the entry stay in a menu, a result, a copy and a resend', async () => {
  await fill('limits', { name: '/srv/notes', count: '3000' });
  await field(page, 'level').selectOption({ label: 'debug' });
  const wanted = '{"name":"/srv/notes","count":3000,"level":"debug"}';
  assert.equal(await sent(), wanted);
  await press(page.locator('.output'), 'Copy');
  assert.equal(await copied(), `got ${wanted}`);
  await openLatestCall('limits');
  await page.getByRole('link', { name: 'Edit and send again' }).click();
  assert.equal(await sent(), wanted);
});

test('a masked secret is not sent from a recording or a menu', async () => {
  await fill('limits', { name: `Bearer ${SECRET}` });
  assert.equal(await sent(), '{"name":"Bearer ***"}');
  await openLatestCall('limits');
  await page.getByRole('link', { name: 'Edit and send again' }).click();
  await field(page, 'level').selectOption({ label: 'as ***' });
  assert.deepEqual(Object.keys(await refused()), ['name', 'level']);
  await press(page, 'JSON');
  assert.match((await refused())['Arguments as JSON'], /^\*\*\* stands for a secret/);
});

test('each field that is no number, breaks the schema or is missing is marked, and the first is focused', async () => {
  await fill('limits', { ratio: '1,5', count: '0', code: 'abc' });
  await press(page, 'Add to tags');
  assert.deepEqual(await refused(), {
    name: 'This is required.',
    ratio: 'This is not a number. Write it as in 1500 or 1.5.',
    count: 'This is less than the minimum of 1.',
    code: 'This does not match "^[A-Z]+$".',
    'tags[0]': 'This is required.',
  });
  assert.equal(await page.locator(':focus').getAttribute('aria-label'), 'name');
});

test('a mark goes when its field is edited, and numbers are sent as they were typed', async () => {
  await field(page, 'ratio').fill('1.10');
  assert.equal(await field(page, 'ratio').getAttribute('aria-invalid'), null);
  await field(page, 'name').fill('n');
  await field(page, 'code').fill('');
  await press(page, 'Remove tags[0]');
  await field(page, 'count').fill('2.5');
  assert.deepEqual(await refused(), { count: 'This is not of type "integer".' });
  await field(page, 'count').fill('123456789012345678901234567890');
  assert.equal(await sent(), '{"name":"n","ratio":1.10,"count":123456789012345678901234567890}');
});

test('the JSON view sends what the schema forbids, as it was typed', async () => {
  await fill('limits', {});
  await press(page, 'JSON');
  const typed = '{"count": -1e999, "2": 1.10, "1": "\\u00e9"}';
  await field(page, 'Arguments as JSON').fill(typed);
  assert.equal(await sent(), typed);
});

test('invalid input survives a switch to JSON and back', async () => {
  await fill('create-ticket', { title: 'T', estimate: '1,5', extra: '{"x":' });
  await press(page, 'JSON');
  assert.deepEqual(JSON.parse(await jsonText()), { title: 'T', owner: {}, estimate: '1,5', extra: '{"x":' });
  await press(page, 'Form');
  assert.deepEqual(
    [await field(page, 'estimate').inputValue(), await field(page, 'extra').inputValue()],
    ['1,5', '{"x":'],
  );
});

test('a form survives another page, another tool and a reload, until it is reset', async () => {
  const typed = () => Promise.all(['title', 'estimate', 'extra'].map((name) => field(page, name).inputValue()));
  await visit('Servers');
  await visit('Tools');
  assert.deepEqual(await typed(), ['T', '1,5', '{"x":']);
  await press(page, /^limits/);
  await page.goBack();
  assert.deepEqual(await typed(), ['T', '1,5', '{"x":']);
  await page.reload();
  assert.deepEqual(await typed(), ['T', '1,5', '{"x":']);
  await press(page, 'Reset');
  await page.reload();
  assert.deepEqual(await typed(), ['', '', '']);
});

test('a form with an empty item comes back as a form', async () => {
  await fill('create-ticket', { title: 'T' });
  await press(page, 'Add to labels');
  await page.reload();
  assert.equal(await field(page, 'title').inputValue(), 'T');
});

test('half-typed JSON survives a switch to the form and a reload', async () => {
  await press(page, 'JSON');
  await field(page, 'Arguments as JSON').fill('{"title": ');
  await press(page, 'Form');
  await sees(page, 'This is not JSON');
  await page.reload();
  assert.equal(await jsonText(), '{"title": ');
});

test('a result keeps its own text on the page, in a copy and in its recording', async () => {
  const own = `{"2":1.10,"1":123456789012345678901234567890,"huge":1e999,"deep":${'['.repeat(200)}${']'.repeat(200)}}`;
  /** @param {string} where */
  const hasOwnText = async (where) => {
    const block = page.locator(`${where} .block`).last();
    assert.equal((await block.locator('pre').innerText()).replace(/\s/g, ''), own);
    await press(block, 'Copy');
    assert.equal(await copied(), own);
    await press(page.locator(where), 'Raw');
    assert((await block.locator('pre').innerText()).replace(/\s/g, '').includes(`"structuredContent":${own}`));
  };
  await go('tools?server=odd&tool=numbers');
  await run(page);
  await hasOwnText('.output');
  await openLatestCall('numbers');
  await hasOwnText('dialog');
});

test("a menu sends a number in the schema's own text", async () => {
  await fill('numbers', {});
  await field(page, 'id').selectOption({ label: '123456789012345678901234567890' });
  await press(page, 'JSON');
  assert.equal(await jsonText(), '{\n  "id": 123456789012345678901234567890\n}');
});
