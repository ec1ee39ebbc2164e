import { ZodError } from 'zod';
import { isObject, type Json, parseExact } from '../core/json.js';
import { CommandError } from '../core/refusal.js';
import { isEntryLine, isSealLine } from '../journal/line.js';
import { JournalReplay } from './journal.js';
import { linesOf } from './lines.js';
import type { Verdict } from './player.js';
import { replayRun } from './recorded-run.js';
import type { Rulebook } from './rules.js';

/** Replays each run of a JSON Lines file, and gives the verdicts in the order in which the runs start. */
export async function replay(
  path: string,
  rulebook: Rulebook,
  onLine?: (number: number) => void,
): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  const journal = new JournalReplay(rulebook);
  for await (const [number, text] of linesOf(path)) {
    onLine?.(number);
    try {
      const line: Json = parseExact(text);
      if (!isObject(line)) throw new SyntaxError('expected one JSON object on each line');
      if (isSealLine(line as unknown)) continue;
      const verdict = isEntryLine(line) ? journal.read(line) : replayRun(rulebook, line, `line ${number}`);
      if (verdict) verdicts.push(verdict);
    } catch (error) {
      throw new CommandError('invalid', `${path}:${number}: ${problemOf(error)}`);
    }
  }
  journal.finish();
  return verdicts;
}

function problemOf(error: unknown): string {
  if (error instanceof ZodError)
    return error.issues
      .slice(0, 1)
      .map(({ path, message }) => `${path.join('.')}: ${message}`)
      .join();
  if (error instanceof CommandError) return error.message;
  if (error instanceof RangeError) return 'this line is nested too deeply';
  if (error instanceof SyntaxError) return `this is not JSON Lines: ${error.message}`;
  throw error;
}
