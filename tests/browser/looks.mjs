// Each page in both themes and at two widths. With SCREENSHOTS set to a folder, the pictures are saved there.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { configure, connect, EVERYTHING, field, ODD, openConsole, press, run, sees, startServe } from './harness.mjs';

const tracker = { ...ODD, description: 'Tickets and projects' };
const database = {
  command: 'sh',
  args: ['-c', 'echo "FATAL: could not connect to the database" >&2; exit 1'],
  description: 'Staging database',
};
const docs = { url: 'https://docs.invalid/mcp', description: 'Team documentation' };
const memory = { command: 'mcp-server-memory', description: 'A knowledge graph that lasts' };
configure({ everything: EVERYTHING, tracker, memory, database, docs }, { work: ['everything', 'tracker'] });
writeFileSync('.mcp.json', JSON.stringify({ mcpServers: { linter: { command: 'true' } } }));

const { page, go } = await openConsole('--record');
const call = await connect((await startServe('--flat --record everything tracker database')).found);
for (const at of Array(12).keys()) await call('everything__echo', { message: `hello ${at}` });
await call('database__query');
await call('tracker__create-ticket', { title: 'The build is red', owner: { name: 'Ann' } });
await call('everything__get-structured-content', { location: 'Chicago' });

/** @type {Record<string, () => Promise<unknown>>} */
const SCENES = {
  async tools() {
    await go('tools?server=everything&tool=get-structured-content');
    await field(page, 'location').selectOption({ label: 'Chicago' });
    await run(page);
  },
  async form() {
    await go('tools?server=tracker&tool=create-ticket');
    await field(page, 'Kind of link').selectOption({ label: 'issue' });
    await press(page, 'Add to labels');
  },
  servers: () => go('servers').then(() => sees(page, 'this console')),
  calls: () => go('calls').then(() => sees(page, 'Median')),
  async call() {
    await page.getByRole('button', { name: 'get-structured-content' }).first().click();
    await sees(page, 'Edit and send again');
  },
  endpoints: () => go('endpoints').then(() => sees(page, 'Connect')),
};

const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

for (const width of [1440, 375]) {
  test(`no page is wider than a screen of ${width}`, async () => {
    await page.setViewportSize({ width, height: width > 1000 ? 900 : 812 });
    for (const [name, show] of Object.entries(SCENES)) {
      await show();
      assert((await page.evaluate(() => document.documentElement.scrollWidth)) <= width, name);
      for (const colorScheme of process.env.SCREENSHOTS ? /** @type {const} */ (['dark', 'light']) : []) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({
          path: `${process.env.SCREENSHOTS}/${name}-${width}-${colorScheme}.png`,
          animations: 'disabled',
        });
      }
    }
  });
}

test("the theme is the system's until it is switched, and the switch lasts", async () => {
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.notEqual(await background(), light);
  await press(page, 'Switch between light and dark');
  await page.reload();
  assert.equal(await background(), light);
});
