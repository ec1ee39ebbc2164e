import { readFileSync } from 'node:fs';
import { unzipSync } from 'fflate';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { lacksChromium, launchBrowser, openConsole, openTab, PHONE } from '../support/browser.js';
import { refusalOf, textOf } from '../support/clients.js';
import { launchFleet } from './fleet.js';

/** How far the middle of the graph's boxes is from that of their panel. */
function offCentre(panel) {
  const middleOf = (elements) => {
    const boxes = elements.map((each) => each.getBoundingClientRect());
    return (Math.min(...boxes.map(({ left }) => left)) + Math.max(...boxes.map(({ right }) => right))) / 2;
  };
  return Math.abs(middleOf([...panel.querySelectorAll('.box')]) - middleOf([panel]));
}

describe.skipIf(lacksChromium())('running an incident from the console', () => {
  let fleet, gateway, billing, browser, page;
  beforeAll(async () => {
    [fleet, browser] = await Promise.all([launchFleet(), launchBrowser()]);
    ({ gateway, billing } = fleet);
    page = await openConsole(browser, gateway);
  });
  afterEach(() => expect(page.faults).toEqual([]));
  afterAll(() => Promise.all([browser.close(), fleet.stop()]));

  test('two clicks stop an agent and cut its call, and resuming lets it work again', async () => {
    const [support, other] = [await fleet.runOf('support'), await fleet.runOf('intake')];
    const hanging = support.call('hang');
    await expect.poll(() => billing.callsTo('hang')).toHaveLength(1);

    await page.press('Stop agent:support');
    await page.see('1 live run would be stopped (support)');
    await page.press('Stop now');
    await page.see('It cut 1 call in flight.');
    await page.see(/^confirmed$/, page.getByRole('list', { name: 'Nodes' }));
    expect(refusalOf(await hanging).code).toBe('stopped');
    await expect.poll(() => billing.callsTo('hang')[0].signal.aborted).toBe(true);
    await support.call('get_ticket', { by: 'support' });
    await other.call('get_ticket', { by: 'intake' });
    expect(billing.callsTo('get_ticket').map(({ args }) => args.by)).toEqual(['intake']);

    await page.press('Done');
    await page.press('Resume', page.getByRole('region', { name: 'Needs attention' }));
    await page.getByLabel('Reason').fill('fixed');
    await page.keyboard.press('Enter');
    await page.see('Nothing is stopped');
    await support.call('get_ticket', { by: 'support' });
    expect(billing.callsTo('get_ticket').map(({ args }) => args.by)).toEqual(['intake', 'support']);
  });

  test('on a phone, the stop holds', async () => {
    const support = await fleet.runOf('support');
    const phone = await openConsole(browser, gateway, { viewport: PHONE, hasTouch: true, isMobile: true });
    await phone.getByRole('button', { name: 'Stop…' }).tap();
    await phone.getByRole('button', { name: 'Stop all agents' }).tap();
    await phone.see(/^confirmed$/, phone.getByRole('list', { name: 'Nodes' }));
    expect(refusalOf(await support.call('get_ticket', { by: 'phone' })).code).toBe('stopped');
    expect(billing.callsTo('get_ticket').map(({ args }) => args.by)).not.toContain('phone');
    await gateway.api('POST /api/resume', { scope: 'global', reason: 'checked' });
    await phone.close();
  });

  test('on a phone, an approver sees hidden characters, and only the approved call is made', async () => {
    const { key: token } = await gateway.api('POST /api/operators', { name: 'oncall', access: 'approver' });
    const phone = await openTab(browser, gateway, { viewport: PHONE, hasTouch: true, isMobile: true });
    await phone.goto('/approvals');
    await phone.getByLabel('Operator token').fill(token);
    await phone.press('Sign in');
    await phone.see('No call is waiting');
    expect(await phone.getByRole('button', { name: 'Stop…' }).isDisabled()).toBe(true);

    const support = await fleet.runOf('support');
    const denied = support.call('refund', { to: 'a\u202eb\u200b' });
    await phone.getByRole('link', { name: 'billing.refund' }).tap();
    await phone.see('"to": "a\\u{202e}b\\u{200b}"');
    await phone.press('Deny');
    expect(refusalOf(await denied).code).toBe('approval_denied');

    const approved = support.call('refund', { to: 'ab' });
    await phone.goto('/approvals');
    await phone.getByRole('link', { name: 'billing.refund' }).tap();
    await phone.see('"to": "ab"');
    expect(billing.callsTo('refund')).toEqual([]);
    await phone.press('Approve');
    expect(textOf(await approved)).toBe('refunded');
    expect(billing.callsTo('refund').map(({ args }) => args)).toEqual([{ to: 'ab' }]);

    await support.call('send_email', { to: 'customer' });
    await phone.goto('/approvals');
    await phone.getByRole('link', { name: 'billing.send_email' }).tap();
    await phone.press('Send now');
    await expect.poll(() => billing.callsTo('send_email')).toHaveLength(1);

    await gateway.api('POST /api/keys/revoke', { key: token });
    await phone.see('The token behind this session has been revoked.');
    await phone.close();
  });

  test('an incident goes from quarantine through rollback to reinstatement', async () => {
    const [intake, payables] = [await fleet.runOf('intake'), await fleet.runOf('payables')];
    await payables.call('issue_credit', { ticket: 'honest' });
    await intake.call('issue_credit', { ticket: 'hijacked' });
    await intake.write('owed', 'poison');
    await payables.read('owed');
    await payables.call('issue_credit', { ticket: 'misled' });

    await page.goto('/runs?agent=intake');
    await page.confirm('Quarantine', { Reason: 'hijacked by a message' });
    const graph = page.getByRole('region', { name: 'How far it travelled' });
    await graph.getByRole('link', { name: 'payables' }).waitFor();
    await page.see('owed', graph);
    const desktop = page.viewportSize();
    for (const size of [{ width: 780, height: 800 }, PHONE, desktop]) {
      await page.setViewportSize(size);
      await expect.poll(() => graph.evaluate(offCentre), { message: `${size.width} wide` }).toBeLessThan(2);
    }
    await page.press('Stop…');
    expect(await page.getByLabel('Scope', { exact: true }).inputValue()).toBe('agent:intake');
    await page.press('Cancel');

    const { selection, ...plan } = (await gateway.api('GET /api/incidents/:id', { id: 'intake', plan: true }))
      .plan;
    expect(plan).toMatchObject({ steps: [{ action: 'undo' }], downstream: 1 });
    expect(await gateway.api('POST /api/rollbacks/plan', selection)).toEqual({ selection, ...plan });

    await page.getByLabel('Also what others did').click();
    await page.see('{"credit":"misled"}');
    expect([...fleet.ledger]).toEqual(['honest', 'hijacked', 'misled']);
    await page.confirm('Roll back');
    await page.see('2 of 2 undone');
    expect([...fleet.ledger]).toEqual(['honest']);
    await expect.poll(() => page.getByText('undone', { exact: true }).count()).toBe(2);

    const bundle = unzipSync(readFileSync(await page.save('Export evidence')));
    expect(Object.keys(bundle)).toContainEqual(expect.stringMatching(/^inc_\w+\/report\.md$/));

    await page.press('Reinstate');
    await page.getByLabel('Purge').check();
    await page.getByLabel('Shares of new runs').fill('100%');
    await page.getByLabel('Reason').fill('the sender is blocked');
    await page.keyboard.press('Enter');
    await page.see('100% of new runs');
    const back = await fleet.open(await page.getByText(/^fbk_/).textContent());
    await back.call('issue_credit', { ticket: 'after' });
    expect([...fleet.ledger]).toEqual(['honest', 'after']);
  });

  test('a looping run is found by search, shows its loop, and can be steered', async () => {
    const run = await fleet.runOf('support', { name: 'Needle 42' });
    await run.call('get_ticket', { ticket: 'unrelated' });
    for (let tries = 0; tries < 10; tries++) await run.call('search', { query: 'the same' });

    await page.goto('/');
    await page.settled();
    await page.keyboard.type('gr');
    await page.getByLabel('Search runs').waitFor();
    await page.keyboard.type('/needle');
    await expect.poll(() => page.getByRole('row').count()).toBe(2);
    await page.getByLabel('Search runs').blur();
    await page.keyboard.type('j\n');
    await page.see('halted at a dead end');
    const marked = await page.locator('.in-loop').allTextContents();
    expect(marked.length).toBeGreaterThan(2);
    expect(marked.filter((line) => !line.includes('billing.search'))).toEqual([]);

    const codeOfCall = async (step) => refusalOf(await run.call('get_ticket', { step }))?.code;
    for (const [label, code] of [
      ['Extend'],
      ['Pause', 'paused'],
      ['Unpause'],
      ['Escalate'],
      ['Close', 'run_ended'],
    ]) {
      await page.confirm(label);
      expect([label, await codeOfCall(label)]).toEqual([label, code]);
    }
    expect((await gateway.api('GET /api/runs/:id', { id: run.id })).priority).toBe('critical');
  });

  test('the journal follows new entries, verifies, and exports a file that verifies', async () => {
    await page.goto('/journal?type=admitted&agent=support');
    await page.settled();
    await (await fleet.runOf('support')).call('get_ticket', { ticket: 'just now' });
    await page.see('just now');
    await page.press('Verify');
    await page.see('The journal is intact');
    expect(await gateway.cli('audit', 'verify', await page.save('Export all'))).toMatchObject({ code: 0 });
  });

  test('a gateway that hangs is shown as lost, until it answers again', async () => {
    await page.goto('/');
    await page.settled();
    process.kill(gateway.pid, 'SIGSTOP');
    await page.see('Connection lost.').finally(() => process.kill(gateway.pid, 'SIGCONT'));
    await page.getByText('Live', { exact: true }).waitFor();
  });

  test('what has not been heard is neither live nor all clear', async () => {
    const stranded = Promise.withResolvers();
    const calm = { ...(await gateway.api('GET /api/status')), stuckRuns: [] };
    await page.route('**/api/status?', (route) => stranded.promise.then(() => route.fulfill({ json: calm })));
    await page.route('**/api/tool-changes?', (route) => route.abort());
    await page.goto('/');
    await page.see('Connecting');
    stranded.resolve();
    await page.see(/^Live$/);
    await page.see('The gateway does not answer.');
    expect(await page.getByText('Nothing is stopped').count()).toBe(0);
    await page.unrouteAll();
    await page.see('Nothing is stopped');
  });

  test('signing out leads back to the sign-in page', async () => {
    await page.press('Sign out');
    await page.getByLabel('Operator token').waitFor();
    expect(await page.context().cookies()).toEqual([]);
  });
});
