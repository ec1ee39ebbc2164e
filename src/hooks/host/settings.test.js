import * as fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { withHook, withoutHook } from './settings.js';

const COMMAND = 'node main.js hook codex --link file';
const OWN = { hooks: [{ type: 'command', command: COMMAND, timeout: 90, onFailure: 'block' }] };
const OTHER = { matcher: 'Bash', hooks: [{ type: 'command', command: 'lint, "all" // of it' }] };

function strictly(text) {
  const errors = [];
  const value = JSON.parse(JSON.stringify(parse(text, errors)));
  expect(errors).toEqual([]);
  return value;
}

/** Puts a comment after each of the chosen lines. */
const commented = (value, indent, lines) =>
  JSON.stringify(value, null, indent)
    .split('\n')
    .map((line, index) => (lines.includes(index) ? `${line} // note, ${index}` : line))
    .join('\n');

const layout = [fc.constantFrom(0, 2, '\t'), fc.array(fc.nat(30))];
const others = fc.array(fc.constant(OTHER), { minLength: 1, maxLength: 2 });

test('uninstalling gives back the very text that was there before', async () => {
  const hooks = fc.dictionary(fc.constantFrom('PreToolUse', 'PostToolUse', 'Stop'), others, { minKeys: 1 });
  const settings = fc.record({ theme: fc.string(), hooks }, { requiredKeys: [] });
  const property = fc.property(settings, ...layout, (value, indent, lines) => {
    const before = commented(value, indent, lines);
    const installed = withHook(before, 'codex', COMMAND);
    expect(strictly(installed).hooks.PreToolUse).toEqual([OWN, ...(value.hooks?.PreToolUse ?? [])]);
    expect(withoutHook(installed, 'codex')).toBe(before);
  });
  await fc.assert(property, { seed: 1 });
});

test('an entry that the user has moved is removed alone, and the comments around it stay', async () => {
  const property = fc.property(others, fc.nat(2), fc.array(fc.nat(30)), (list, place, lines) => {
    const own = 'OWN ENTRY';
    const before = commented({ hooks: { PreToolUse: list.toSpliced(place, 0, own) } }, 2, lines);
    const after = withoutHook(before.replace(`"${own}"`, JSON.stringify(OWN)), 'codex');
    expect(strictly(after)).toEqual({ hooks: { PreToolUse: list } });
    expect(after.match(/note, \d+/g)).toEqual(before.match(/note, \d+/g));
  });
  await fc.assert(property, { seed: 1 });
});

test.each(['claude-code', 'codex'])(
  'a hook of %s that fails blocks the tool, and hides no result',
  (host) => {
    const { PreToolUse, PostToolUse } = strictly(withHook('{}', host, COMMAND)).hooks;
    expect([PreToolUse, PostToolUse].map(([{ hooks }]) => hooks[0].onFailure)).toEqual(['block', undefined]);
  },
);
