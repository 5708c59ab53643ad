import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configure, EVERYTHING, field, ODD, openConsole, press, run, SECRET, sees } from './harness.mjs';

configure({ everything: EVERYTHING, odd: ODD });
const { page, go } = await openConsole('--record');

/** The arguments that the odd server got. */
const sent = async () => (await (await run(page)).locator('pre').innerText()).replace('got ', '');

/** @param {string} words */
async function bestFor(words) {
  await page.getByRole('searchbox').fill(words);
  return page.locator('.choices[aria-busy=false] strong').first().innerText();
}

async function openTicketForm() {
  await go('tools?server=odd&tool=create-ticket');
  await press(page, 'Reset');
  await field(page, 'title').fill('T');
  await field(page, 'owner.name').fill('Ann');
}

test('a tool is found by search and run from its form', async () => {
  await page.getByRole('navigation').getByRole('link', { name: 'Tools' }).click();
  await page.getByLabel('Server').selectOption('everything');
  await sees(page, 'Choose something to try');
  assert.equal(await bestFor('add two numbers'), 'get-sum');
  await press(page, /^get-sum/);
  await field(page, 'a').fill('2');
  await field(page, 'b').fill('40.5');
  await field(page, 'b').press('Control+Enter');
  await sees(page, 'The sum of 2 and 40.5 is 42.5.');
});

test('Ctrl-Enter runs a tool that has just been chosen', async () => {
  await page.getByRole('searchbox').fill('resource-links');
  await press(page, /^get-resource-links/);
  await page.locator('h2:focus').waitFor();
  await page.keyboard.press('Control+Enter');
  await sees(page, /Here are 3 resource links/);
});

test('the search finds the tools of other servers', async () => {
  await go('tools');
  assert.equal(await bestFor('add two numbers'), 'get-sum');
  assert.equal(await bestFor('tiny-im'), 'get-tiny-image');
  assert.equal(await bestFor('struc'), 'get-structured-content');
  assert.equal(await bestFor('a small picture'), 'get-tiny-image');
  await page.getByRole('link', { name: /get-tiny-image/ }).click();
  await page.getByRole('heading', { name: 'get-tiny-image' }).waitFor();
});

test('a tool is found, filled in and run by keyboard alone', async () => {
  const { keyboard } = page;
  const isFocused = (/** @type {string} */ text) =>
    page.locator(':focus', { hasText: new RegExp(`^${text}`) }).waitFor();
  await go('tools?server=everything');
  await isFocused('echo');
  await keyboard.press('ArrowUp');
  await keyboard.type('add two numbers');
  await keyboard.press('Enter');
  await page.locator('h2:focus', { hasText: 'get-sum' }).waitFor();
  for (const _ of ['Reset', 'Form', 'JSON', 'a']) await keyboard.press('Tab');
  await keyboard.type('1');
  await keyboard.press('Tab');
  await keyboard.type('2');
  await keyboard.press('Enter');
  await sees(page, 'The sum of 1 and 2 is 3.');
  assert.equal(await page.locator(':focus').getAttribute('aria-label'), 'b');
  await keyboard.press('Escape');
  await page.locator('.choices [aria-current]:focus').waitFor();
  await keyboard.press('Tab');
  await isFocused('Reset');
});

test('the address keeps the search, the list and the chosen prompt', async () => {
  await go('tools?server=everything');
  await page.getByRole('searchbox').fill('args');
  await press(page, /^Prompts/);
  await press(page, /^args-prompt/);
  await page.reload();
  await page.locator('h2:focus', { hasText: 'args-prompt' }).waitFor();
  assert.equal(await page.getByRole('searchbox').inputValue(), 'args');
  await page.goBack();
  await sees(page, 'Choose something to try');
});

test('a picture is shown', async () => {
  await go('tools?server=everything&tool=get-tiny-image');
  const picture = (await run(page)).getByRole('img');
  assert(await picture.evaluate((/** @type {HTMLImageElement} */ it) => it.decode().then(() => it.naturalWidth > 0)));
});

test('a configured value in a result is masked', async () => {
  await go('tools?server=everything&tool=get-env');
  assert.equal(JSON.parse(await (await run(page)).locator('pre').innerText()).API_TOKEN, '***');
  assert(!(await page.content()).includes(SECRET));
});

test('resources, templates and prompts are read', async () => {
  await go('tools?server=everything');
  await press(page, /^Resources/);
  await press(page, /^architecture\.md/);
  await sees(await run(page, 'Read'), /Everything Server/);
  await press(page, /^Dynamic Text Resource/);
  await field(page, 'resourceId').fill('7');
  await sees(await run(page, 'Read'), /^Resource 7: /);
  await press(page, /^Prompts/);
  await press(page, /^args-prompt/);
  await field(page, 'city').fill('Oslo');
  await sees(await run(page, 'Get'), /weather in Oslo\?/);
});

test('a call can be cancelled', async () => {
  await go('tools?server=everything&tool=trigger-long-running-operation');
  await field(page, 'duration').fill('600');
  await press(page, 'Run');
  await press(page, 'Cancel');
  await sees(page, 'The request was cancelled.');
});

test('untouched optional fields are left out', async () => {
  await openTicketForm();
  assert.equal(await sent(), '{"title":"T","owner":{"name":"Ann"}}');
});

test('nested objects, references, enums, lists and unions are sent as their types', async () => {
  await openTicketForm();
  await press(page, 'Add owner.manager');
  await field(page, 'owner.manager.name').fill('Bo');
  await field(page, 'priority').selectOption({ label: '3' });
  await field(page, 'urgent').selectOption({ label: 'false' });
  await field(page, 'estimate').fill('12345678901234567890');
  for (const [at, label] of ['a', 'b'].entries()) {
    await press(page, 'Add to labels');
    await field(page, `labels[${at}]`).fill(label);
  }
  await press(page, 'Remove labels[0]');
  await field(page, 'Kind of link').selectOption({ label: 'issue' });
  await field(page, 'link.number').fill('5');
  await field(page, 'extra').fill('{"x": [null]}');
  const wanted =
    '{"title":"T","owner":{"name":"Ann","manager":{"name":"Bo"}},"priority":3,"urgent":false,' +
    '"estimate":12345678901234567890,"labels":["b"],"link":{"kind":"issue","number":5},"extra":{"x":[null]}}';
  assert.equal(await sent(), wanted);
  await press(page, 'JSON');
  await press(page, 'Form');
  assert.equal(await field(page, 'link.number').inputValue(), '5');
  assert.equal(await sent(), wanted);
});

test('JSON that the form cannot hold stays JSON, and is sent as it is', async () => {
  await openTicketForm();
  await press(page, 'JSON');
  await field(page, 'Arguments as JSON').fill('{"unknown": 1}');
  await press(page, 'Form');
  await sees(page, 'they stay JSON');
  assert.equal(await sent(), '{"unknown": 1}');
});

test('a schema that requires itself still gives a form', async () => {
  await go('tools?server=odd&tool=endless');
  await field(page, 'left.left.far').waitFor();
});

test('hostile markup stays text in a description, a form, a result, a recording and stderr', async () => {
  const markup = /<b id="injected">bold<\/b>/;
  /** @param {string} where */
  const staysText = async (where) => {
    await sees(page.locator(where), markup);
    assert.equal(await page.locator('#injected, body script, iframe, img[src=x], [href^=javascript]').count(), 0);
    assert.equal(await page.evaluate('window.hacked'), undefined);
  };
  await go('tools?server=odd&tool=hostile');
  for (const where of ['.choices', '.description', 'form']) await staysText(where);
  await run(page);
  await staysText('.output');
  await go('calls');
  await press(page, 'hostile');
  await staysText('dialog');
  await go('servers');
  await press(page.getByRole('article', { name: 'odd' }), 'Stderr');
  await staysText('dialog');
});
