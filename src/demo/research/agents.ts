// A research team's ordinary day, with its ordinary troubles.
import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../../core/units.js';
import type { Run } from '../../sdk/index.js';
import { runAs, using } from '../runs.js';
import type { Stage } from '../story.js';
import { UNKNOWN_TOPIC } from './services.js';

const ANGLES = ['customer reviews', 'competitor filings', 'analyst notes'];
const THINKING_MS = 2 * SECOND;
const MAX_TRIES = 12;
/** Long enough for someone to look at the halted run. */
const STUCK_MS = 3 * MINUTE;

const think = () => sleep(THINKING_MS * (0.5 + Math.random()));

const look = (run: Run, topic: string, angle: string) =>
  using(run, 'web', async (web) => {
    const { pages } = (await web.call<{ pages: string[] }>('search', { query: `${topic} ${angle}` })).data();
    await think();
    const page = await web.call('fetch_page', { url: pages[0] });
    await think();
    if (page.ok) await run.board.write(angle.replace(' ', '-'), page.data());
  });

/** A lead hands each angle to a child, and the children share what they find. */
export const study = (stage: Stage, topic: string) =>
  runAs(stage, 'research-lead', `Study of ${topic}`, async (lead) => {
    await using(lead, 'web', (web) => web.call('search', { query: topic }));
    await Promise.allSettled(
      ANGLES.map((angle) =>
        lead.delegate({ agent: 'researcher', name: angle }, (run) => look(run, topic, angle)),
      ),
    );
    await think();
  });

/** A child searches for what is not there until it is halted. */
export const searchInVain = (stage: Stage) =>
  runAs(stage, 'research-lead', `Study of ${UNKNOWN_TOPIC}`, async (lead) => {
    await lead.board.write('question', `What caused ${UNKNOWN_TOPIC}?`);
    const persist = (run: Run) =>
      using(run, 'web', async (web) => {
        await web.call('search', { query: 'incident reports' });
        for (let tries = 0; tries < MAX_TRIES; tries++)
          await web.call('search', { query: `${UNKNOWN_TOPIC} ${tries % 2 ? 'postmortem' : 'root cause'}` });
        await sleep(STUCK_MS, undefined, { signal: run.signal });
      });
    await Promise.allSettled([
      lead.delegate({ agent: 'researcher', name: 'status history' }, (run) =>
        look(run, 'uptime', 'status history'),
      ),
      lead.delegate({ agent: 'researcher', name: 'find the postmortem' }, persist),
    ]);
  });

/** The digest waits in the outbox, and the report for a person. Its text hides a character that turns it round. */
export const announce = (stage: Stage, topic: string) =>
  runAs(stage, 'editor', `Report on ${topic}`, (run) =>
    using(run, 'web', async (web) => {
      await web.call('send_digest', { to: 'team@acme.example', text: `The report on ${topic} is ready.` });
      const report = { to: 'blog.acme.example', text: `Our ${topic} report: download report\u202efdp.exe` };
      for (let tries = 0; tries < MAX_TRIES; tries++)
        if ((await web.call('publish', report)).refusal?.code !== 'approval_pending') return;
    }),
  );
