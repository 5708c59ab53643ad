import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configure, openConsole, press, sees } from './harness.mjs';

configure(
  Object.fromEntries([...Array(30).keys()].map((at) => [`server-${at}`, { command: 'true', args: [`${at}`] }])),
);
const { page, address, go } = await openConsole();
/** @param {string} name */
const link = (name) => page.getByRole('navigation').getByRole('link', { name });

test('a link that is opened in a new tab is not locked', async () => {
  const opening = page.context().waitForEvent('page');
  await link('Calls').click({ modifiers: ['ControlOrMeta'] });
  const tab = await opening;
  await sees(tab, 'No calls yet');
  assert.equal(await tab.evaluate(() => JSON.stringify(localStorage)), '{}');
  await tab.close();
});

test('Back and a reload return to how far down the page was', async () => {
  await sees(page, 'server-29');
  await page.evaluate(() => scrollTo(0, 700));
  await link('Endpoints').click();
  await sees(page, 'Nothing is serving');
  await page.goBack();
  await page.waitForFunction(() => scrollY === 700);
  await page.reload();
  await page.waitForFunction(() => scrollY === 700);
});

test('a wrong token gets a message, and the right one opens the page that was asked for', async () => {
  await page.evaluate(() => sessionStorage.clear());
  await go('endpoints');
  await page.getByLabel('Token').fill('0123abcd');
  await press(page, 'Unlock');
  await sees(page.getByRole('alert'), 'That token is wrong');
  await page.keyboard.type(address);
  await page.keyboard.press('Enter');
  await sees(page, 'Nothing is serving');
  assert.equal(await page.getByRole('alert').innerText(), '');
});
