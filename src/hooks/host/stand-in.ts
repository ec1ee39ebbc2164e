// What Claude Code gets in place of a withheld result. It keeps the original unless this fits the tool's own schema.
import { isObject, type Json } from '../../core/json.js';

/** The members that take one of a few fixed words, so that an empty one would not fit. */
const TAG =
  /^(type|status|mode|method|action|outcome|level|rail|scope|(old_)?cell_type|edit_mode|taskType|disabledReason)$/;

/** The same shape with nothing in it. Flags stay, as some may only be true. */
function emptied(value: Json, key = ''): Json {
  if (typeof value === 'string') return TAG.test(key) ? value : '';
  if (typeof value === 'number') return 0;
  if (Array.isArray(value)) return [];
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, emptied(member, name)]));
}

export function standIn(tool: string, result: unknown, reason: string): Json {
  // Either may have given an image, and the provider would refuse an empty one on every later turn.
  if (typeof (Object(result) as { stdout?: unknown }).stdout === 'string')
    return { stdout: reason, stderr: '', interrupted: false };
  if (tool === 'Read')
    return {
      type: 'text',
      file: { filePath: '', content: reason, numLines: 1, startLine: 1, totalLines: 1 },
    };
  return emptied(result as Json);
}
