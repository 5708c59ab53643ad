import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { configure, connect, EVERYTHING, ODD, openConsole, press, sees, startServe } from './harness.mjs';

configure({ everything: EVERYTHING, odd: ODD }, { basics: ['everything:echo', 'odd:endless'] });
const { page, go } = await openConsole();

/** The example tools beside a URL. @param {string} url */
const examples = (url) =>
  page
    .getByRole('listitem')
    .filter({ has: page.getByText(url, { exact: true }) })
    .locator('.tag');

test('with nothing serving it says how to start', async () => {
  await go('endpoints');
  await sees(page, 'Nothing is serving');
});

test('a listener appears with its URLs, whose example tools can be called', async () => {
  const { found: url, stop } = await startServe('--flat');
  await (await connect(`${url}/everything`))('echo', { message: 'so that its tools are known' });
  await (await connect(`${url}/odd`))('endless');
  await sees(examples(`${url}/basics`), 'odd__endless');
  assert.deepEqual(await examples(`${url}/basics`).allInnerTexts(), ['everything__echo', 'odd__endless']);
  for (const [path, name] of /** @type {const} */ ([
    [url, 'everything__echo'],
    [`${url}/everything`, 'echo'],
  ])) {
    assert.equal(await examples(path).first().innerText(), name);
    assert.match(await (await connect(path))(name, { message: 'hi' }), /Echo: hi/);
  }
  await stop();
  await sees(page, 'Nothing is serving');
});

test('the copied snippet works, and the page never has the token', async () => {
  const { found: url } = await startServe('everything odd');
  await page.getByRole('radio', { name: `${url}/odd` }).check();
  assert.deepEqual(await examples(`${url}/odd`).allInnerTexts(), ['odd', 'find_tools', 'servers']);
  assert.equal(JSON.parse(await page.locator('pre').innerText()).mcpServers.mcpsel.url, `${url}/odd`);
  await press(page, 'curl');
  await page.reload();
  await sees(page.locator('pre'), `curl ${url}/odd`);
  await press(page, 'Copy');
  await sees(page, 'Copied.');
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(execSync(copied, { encoding: 'utf8', stdio: 'pipe' }), /"serverInfo"/);
  assert(
    !(await page.content()).includes(readFileSync(`${process.env.HOME}/.local/state/mcpsel/token`, 'utf8').trim()),
  );
});
