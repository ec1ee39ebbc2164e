import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readConfigFile } from './file.js';

const folder = mkdtempSync(join(tmpdir(), 'firebreak-'));
afterAll(() => rmSync(folder, { recursive: true }));

test.each([
  ['```yaml\nstore: data\n```\n', ':1: this is a Markdown fence'],
  ['# mine\nstore:\u00a0data\nagents: {}\n', ':2: this line has a non-breaking space'],
])('a mistake that comes of pasting is named: %j', (text, message) => {
  writeFileSync(join(folder, 'pasted.yaml'), text);
  expect(() => readConfigFile(join(folder, 'pasted.yaml'))).toThrow(message);
});
