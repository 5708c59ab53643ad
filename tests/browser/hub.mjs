import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { configure, connect, EVERYTHING, field, ODD, openConsole, press, run, sees, start } from './harness.mjs';

// The machine has a home of its own. On Linux the tests have a network of their own, so the port is free.
const laptop = `${process.env.HOME}/laptop`;
mkdirSync(laptop);
writeFileSync(`${laptop}/.mcp-master.json`, JSON.stringify({ mcpServers: { everything: EVERYTHING } }));
const { page, go } = await openConsole();
const { found: url, stop: stopHub } = await start(
  'hub start --listen 0 --tunnel 18809 --flat --record',
  /http:\S+\/mcp/,
);
writeFileSync(
  'invite',
  execFileSync('mcpsel', ['hub', 'invite', 'laptop', '--at', '127.0.0.1:18809'], { stdio: 'pipe' }),
);
const joined = await start('hub join +everything --invite invite', /joined the hub/, laptop);
const card = page.getByRole('article', { name: /^everything/ });

test("a machine's server gets one card, which names the machine and the hub", async () => {
  await sees(card.locator('.tags'), 'laptop');
  assert.match(await (await connect(url))('laptop__everything__echo', { message: 'far' }), /Echo: far/);
  await sees(card, /^opened.*1 call/);
  assert.equal(await card.count(), 1);
});

test('the hub is an endpoint, with its machine and a URL for it', async () => {
  await go('endpoints');
  await sees(page.getByRole('listitem').filter({ hasText: 'kB received' }), 'online');
  await sees(page.getByRole('listitem').filter({ hasText: `${url}/@laptop` }), /^everything__echo$/);
  await sees(page.getByRole('listitem').filter({ hasText: `${url}/everything@laptop` }), /^echo$/);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/hub.png` });
});

test('a call that the hub recorded is sent to the machine again, and counts once', async () => {
  await go('calls');
  await press(page, 'echo');
  await page.getByRole('link', { name: 'Edit and send again' }).click();
  assert.equal(await field(page, 'message').inputValue(), 'far');
  await sees(await run(page), 'Echo: far');
  await go('calls');
  await page.getByRole('img', { name: /^Chart of [2-9] calls/ }).waitFor();
  assert.deepEqual(await page.locator('tbody .link').allInnerTexts(), ['echo', 'echo']);
});

test('when the machine leaves, its card says so', async () => {
  await go('servers');
  await card.waitFor();
  await joined.stop();
  await sees(card, /laptop.* offline/);
  await sees(card.locator('.badge'), 'offline');
});

test("an offline machine's URLs are marked", async () => {
  await go('endpoints');
  await sees(page.locator('.unusable'), 'offline');
  assert.deepEqual(await page.locator('.unusable .url').allInnerTexts(), [
    `${url}/@laptop`,
    `${url}/everything@laptop`,
  ]);
});

test("a machine's link is down once its hub has stopped", async () => {
  // It joins from the console's own home, so that the page shows it.
  configure({ odd: ODD });
  await start('hub join +odd --invite invite', /joined the hub/);
  const link = page.getByRole('article', { name: 'Link to a hub' });
  await sees(link.locator('.badge'), 'up');
  await stopHub();
  await sees(link.locator('.badge'), 'down');
  await sees(link, 'trying again');
});
