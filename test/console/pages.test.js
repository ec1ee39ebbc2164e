import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { barriersOn, lacksChromium, launchBrowser, openConsole, openTab, PHONE } from '../support/browser.js';
import { launchFleet, MARKUP } from './fleet.js';

describe.skipIf(lacksChromium())('every page, full of hostile text', () => {
  let fleet, browser, page, quoting, others;

  beforeAll(async () => {
    [fleet, browser] = await Promise.all([launchFleet(), launchBrowser()]);
    const { gateway, billing, tools } = fleet;
    const firstOf = (route) => vi.waitUntil(async () => (await gateway.api(route))[0]?.id, 30_000);
    const run = await fleet.runOf('support', { name: MARKUP });
    await run.call(MARKUP, { [MARKUP]: MARKUP });
    await run.call('flaky');
    await run.call('issue_credit', { ticket: MARKUP });
    await run.call('send_email', { text: MARKUP });
    await run.write('note', MARKUP);
    await (await fleet.runOf('payables')).read('note');
    run.call('refund', { to: MARKUP }).catch(() => {});
    tools[MARKUP].description += MARKUP;
    await billing.announceChange();
    await firstOf('GET /api/tool-changes');
    await gateway.api('POST /api/stop', { scope: 'agent:intake', reason: MARKUP });
    await gateway.api('POST /api/drills');
    const incident = await gateway.api('POST /api/incidents', { run: run.id, reason: MARKUP });

    quoting = [
      '/',
      '/runs',
      '/approvals',
      '/tools',
      '/incidents',
      '/journal?agent=support',
      `/runs/${run.id}`,
      `/approvals/${await firstOf('GET /api/approvals')}`,
      `/outbox/${await firstOf('GET /api/outbox')}`,
      `/tools/${encodeURIComponent(`billing.${MARKUP}`)}`,
      `/incidents/${incident.id}`,
    ];
    others = ['/tools/billing.flaky', '/drills', '/nodes'];
    page = await openConsole(browser, gateway);
  });
  afterAll(() => Promise.all([browser.close(), fleet.stop()]));

  async function visit(path) {
    await page.goto(path);
    await page.settled();
    await page.evaluate(() => document.querySelectorAll('details').forEach((line) => (line.open = true)));
  }

  test('shows markup as text, fits a phone, and has no serious barrier in either theme', async () => {
    for (const path of [...quoting, ...others]) {
      await page.setViewportSize({ width: 1280, height: 800 });
      await visit(path);
      if (quoting.includes(path)) expect(await page.locator('main').textContent(), path).toContain(MARKUP);
      expect(await page.locator('main :is(img, b, [role=alert])').count(), path).toBe(0);
      await page.emulateMedia({ colorScheme: 'dark' });
      expect.soft(await barriersOn(page), `${path}, dark`).toEqual([]);

      await page.emulateMedia({ colorScheme: 'light' });
      await page.setViewportSize(PHONE);
      expect.soft(await barriersOn(page), `${path}, light`).toEqual([]);
      expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), path).toBe(PHONE.width);
    }
    expect(page.faults).toEqual([]);
  }, 180_000);

  test("a tool's result is text too, and its page has its breaker's history", async () => {
    await visit(quoting.find((path) => path.startsWith('/runs/')));
    await page.getByText(`"text": "${MARKUP}"`).first().waitFor();
    await visit('/tools/billing.flaky');
    await page.getByRole('region', { name: 'History' }).getByText('breaker opened').waitFor();
    await page.press('Reset');
    await page.press('Reset', page.getByRole('dialog'));
    await page.getByRole('region', { name: 'History' }).getByText('breaker closed').waitFor();
    await page.see(/^failing$/);
    await page.goto('/runs/%');
    await page.getByRole('button', { name: 'Stop…' }).waitFor();
  });

  test('the stop dialog, an error and the sign-in page have no serious barrier', async () => {
    await visit('/runs/missing');
    await page.getByRole('alert').getByText('There is no run missing.').waitFor();
    expect(await barriersOn(page)).toEqual([]);
    await page.keyboard.press('Alt+s');
    expect(await page.getByLabel('Scope', { exact: true }).inputValue()).toBe('run:missing');
    expect(await barriersOn(page)).toEqual([]);

    const stranger = await openTab(browser, fleet.gateway);
    await stranger.goto('/#code=used');
    await stranger.getByText('This link has been used or has expired.').waitFor();
    expect(stranger.url()).not.toContain('code');
    expect(await barriersOn(stranger)).toEqual([]);
  });
});
