// The browser's part of bench/console.py. It takes the console's address, and prints its times in ms as JSON.

import playwright from '../tools/node_modules/playwright-core/index.js';

const [address = '', executablePath = '', reloads = '0'] = process.argv.slice(2);
const ROUNDS = 20;

const browser = await playwright.chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(120_000);

/**
 * The time from a click to the first frame in which `shown` has new content.
 * @type {(clicked: string, shown: string) => Promise<number>}
 */
const timeOfClick = (clicked, shown) =>
  page.evaluate(
    async ({ clicked, shown }) => {
      const content = () => document.querySelector(shown)?.innerHTML;
      const [before, began] = [content(), performance.now()];
      /** @type {HTMLElement} */ (document.querySelector(clicked)).click();
      do {
        if (performance.now() - began > 30_000) throw new Error(`a click on ${clicked} changed no ${shown}`);
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      } while (!content() || content() === before);
      return performance.now() - began;
    },
    { clicked, shown },
  );

/** How long the page's thread was busy at a stretch, each time that it was in ten seconds. */
const stalls = () =>
  page.evaluate(async () => {
    const gaps = [];
    for (const end = performance.now() + 10_000; performance.now() < end; ) {
      const began = performance.now();
      await new Promise((resolve) => setTimeout(resolve, 10));
      gaps.push(Math.max(0, performance.now() - began - 10));
    }
    return gaps;
  });

const hasCards = () => page.locator('.server').nth(49).waitFor();
await page.goto(address);
await hasCards();

if (reloads !== '0') {
  for (const _ of Array(Number(reloads))) await page.reload().then(hasCards);
} else {
  /** @type {Record<'servers' | 'page' | 'calls' | 'older' | 'call', number[]>} */
  const times = { servers: await stalls(), page: [], calls: [], older: [], call: [] };
  times.page.push(await timeOfClick('nav a[href^="#/calls"]', 'tbody'));
  await page.getByRole('img', { name: 'Chart of 10,000 calls' }).waitFor();
  times.calls = await stalls();
  for (const _ of Array(ROUNDS)) {
    times.older.push(await timeOfClick('.pager button:last-child', 'tbody'));
    times.call.push(await timeOfClick('tbody .link', 'dialog pre'));
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
  }
  console.log(JSON.stringify(times));
}
await browser.close();
