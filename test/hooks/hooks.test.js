import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { firebreak, launch } from '../support/launch.js';
import { HOSTS, session } from './hosts.js';

const NAMES = Object.keys(HOSTS);
let gateway, project;

const hook = (cwd, ...words) =>
  firebreak(['hook', ...words, '-c', gateway.configPath], {
    cwd,
    env: { XDG_STATE_HOME: join(gateway.folder, 'state'), HOME: cwd },
  });

function folder(name) {
  const path = join(gateway.folder, name);
  mkdirSync(path, { recursive: true });
  return path;
}

beforeAll(async () => {
  gateway = await launch({
    hooks: {
      cursor: { guard: false },
      'claude-code': { tools: { Bash: { approval: 'args.command.startsWith("git push")' } } },
    },
    agents: {
      coder: { preset: 'coding', monitor: 'off', tools: NAMES.map((name) => `${name}.*`) },
      reviewer: { tools: ['codex.view_image'], limits: { steps: 1 } },
    },
  });
  project = folder("the user's project");
  for (const name of NAMES)
    expect(await hook(project, 'install', name, '--agent', 'coder')).toMatchObject({ code: 0 });
});

afterAll(() => gateway.stop());

const steps = async (id) =>
  (await gateway.api('GET /api/runs')).find(({ name }) => name === `conversation:${id}`)?.spent.steps;

async function stop(scope) {
  await gateway.api('POST /api/stop', { scope, reason: 'test' });
  onTestFinished(() => gateway.api('POST /api/resume', { scope, reason: 'test' }));
}

describe.for(NAMES)('%s', (name) => {
  test('a command is let go without a word and counted once, an MCP tool not at all, and a repeat is denied', async () => {
    const host = session(name, project, `work-${name}`);
    const first = await host.shell('cat notes.txt', 'the same notes');
    expect(first).toMatchObject({ code: 0, stdout: name === 'cursor' ? '{"permission":"allow"}' : '' });
    expect((await host.begin('', {}, HOSTS[name].mcp)).denial).toBeUndefined();
    expect(await steps(`work-${name}`)).toBe(1);
    expect((await host.shell('cat notes.txt', 'the same notes')).note).toBeUndefined();
    expect((await host.shell('cat notes.txt')).denial).toContain('same result 2 times');

    const deploying = session(name, project, `deploy-${name}`);
    for (let tries = 0; tries < 2; tries++) await deploying.shell('make deploy', `release ${tries}`);
    expect((await deploying.shell('make deploy', 'release 2')).note).toContain('will be refused');
  });

  test('a stop denies the next tool, and reaches one that is already running', async () => {
    const host = session(name, project, `stop-${name}`);
    const running = await host.begin(HOSTS[name].shell, { command: 'make' });
    await stop('agent:coder');
    expect((await host.shell('ls')).denial).toContain('An operator has stopped agent:coder');
    expect((await running.finish('built')).stdout).toContain('An operator has stopped');
  });
});

test("Claude Code gets a blank of the tool's own shape for a stopped result, and a note for a stopped failure", async () => {
  const host = session('claude-code', project, 'withheld');
  const reason = expect.stringContaining('An operator has stopped');
  const file = { filePath: '', content: reason, numLines: 1, startLine: 1, totalLines: 1 };
  const cases = [
    [
      'Bash',
      { stdout: 'secret', stderr: 'secret', interrupted: false, persistedOutputPath: '/secret' },
      { stdout: reason, stderr: '', interrupted: false },
    ],
    ['Read', { type: 'image', file: { base64: 'c2VjcmV0', type: 'image/png' } }, { type: 'text', file }],
    [
      'Grep',
      { mode: 'content', numFiles: 1, filenames: ['secret'], content: 'secret' },
      { mode: 'content', numFiles: 0, filenames: [], content: '' },
    ],
  ];
  const running = await Promise.all(cases.map(([tool]) => host.begin(tool, { command: 'make' })));
  const failing = await host.begin('Bash', { command: 'false' });
  await stop('agent:coder');
  for (const [index, [, tool_response, blank]] of cases.entries()) {
    const { output } = await running[index].finish('', { tool_response });
    expect([output.continue, output.hookSpecificOutput.updatedToolOutput]).toEqual([false, blank]);
  }
  const failure = { hook_event_name: 'PostToolUseFailure', tool_response: undefined, error: 'Exit code 1' };
  expect((await failing.finish('', failure)).output).toEqual({
    hookSpecificOutput: { hookEventName: 'PostToolUseFailure', additionalContext: reason },
  });
});

test('editing back and forth, testing after each edit, and testing again when the user asks all pass', async () => {
  const host = session('claude-code', project, 'day');
  const denials = [];
  for (const [round, [old_string, new_string]] of [
    ['a', 'b'],
    ['b', 'c'],
    ['c', 'a'],
  ].entries()) {
    denials.push((await host.use('Edit', { file_path: 'main.js', old_string, new_string })).denial);
    denials.push((await host.shell('npm test', `${3 - round} tests failed`)).denial);
  }
  for (host.turn of ['second', 'third', 'fourth'])
    denials.push((await host.shell('npm test', '1 tests failed')).denial);
  expect(denials.filter(Boolean)).toEqual([]);
});

test('a command that has just been repeated passes for a new turn or another subagent', async () => {
  const host = session('claude-code', project, 'askers');
  const look = async () => (await host.shell('git status', 'nothing to commit')).denial;
  const denials = [await look(), await look()];
  host.turn = 'second';
  for (host.subagent of [undefined, 'one', 'two']) denials.push(await look());
  expect(denials.filter(Boolean)).toEqual([]);
  await look();
  expect(await look()).toContain('same result');
});

test("another agent's key in the shell is not the hook's", async () => {
  const host = session('claude-code', project, 'exported');
  host.env = { FIREBREAK_KEY: await gateway.key('reviewer') };
  expect((await host.begin('Read', { file_path: 'main.js' })).denial).toBeUndefined();
});

test('an incident lists the edits and commands, also one that failed or was never reported', async () => {
  const host = session('claude-code', project, 'incident');
  await host.use('Read', { file_path: 'main.js' });
  await host.use('Write', { file_path: 'main.js', content: '' });
  await (await host.begin('Bash', { command: 'make clean all' })).finish('', { error: 'Exit code 2' });
  await host.begin('Bash', { command: 'make deploy' });
  const opened = await gateway.api('POST /api/incidents', { agent: 'coder', reason: 'test' });
  const { effects } = await gateway.api('GET /api/incidents/:id', { id: opened.id });
  expect(effects.slice(0, 3)).toMatchObject([
    { arguments: '{"command":"make deploy"}', outcome: 'unreported', action: 'person' },
    { arguments: '{"command":"make clean all"}', outcome: 'applied' },
    { target: 'claude-code.Write', outcome: 'applied' },
  ]);
  expect(await gateway.api('GET /api/effects', { outcome: 'unknown' })).toEqual([]);
});

test("a stop on one of a host's tools denies that tool alone, and does not end the turn", async () => {
  const host = session('claude-code', project, 'one tool');
  await stop('tool:claude-code.Bash');
  const { denial, output } = await host.shell('ls');
  expect([denial, output.continue]).toEqual([
    expect.stringContaining('stopped tool:claude-code.Bash'),
    undefined,
  ]);
  expect((await host.use('Read', { file_path: 'a.txt' })).denial).toBeUndefined();
});

test('a tool that is never reported blocks nothing, and a file of 5 MB passes', async () => {
  const host = session('claude-code', project, 'declined');
  const write = { file_path: 'big.txt', content: 'word '.repeat(1_000_000) };
  await host.begin('Write', write);
  expect(await host.use('Write', write)).toMatchObject({ code: 0, denial: undefined });
  expect(await steps('declined')).toBe(2);
});

test("the agent's manifest and budget hold", async () => {
  const other = folder('review');
  expect((await hook(other, 'install', 'codex')).stderr).toContain('Choose with --agent: coder, reviewer');
  expect((await hook(other, 'install', 'cursor', '--agent', 'reviewer')).stderr).toContain(
    'tools: [cursor.*]',
  );
  await hook(other, 'install', 'codex', '--agent', 'reviewer');
  const host = session('codex', other, 'review');
  expect((await host.shell('ls')).denial).toContain('not allowed to use codex.Bash');
  expect((await host.use('view_image', { path: 'a.png' })).denial).toBeUndefined();
  expect((await host.use('view_image', { path: 'b.png' })).denial).toContain('steps budget');
});

test("a contract's approval holds the tool until an operator answers", async () => {
  const pushing = session('claude-code', project, 'push').shell('git push origin main');
  await expect.poll(() => gateway.api('GET /api/approvals')).toHaveLength(1);
  const [{ id }] = await gateway.api('GET /api/approvals');
  expect(await gateway.cli('approve', id, '--yes')).toMatchObject({ code: 0 });
  expect(await pushing).toMatchObject({ code: 0, denial: undefined });
});

test("the config, the store and the hook's own settings are out of bounds", async () => {
  const host = session('claude-code', project, 'controls');
  for (const file_path of [gateway.configPath, '../data/operator.token', '.claude/settings.local.json']) {
    expect((await host.use('Read', { file_path })).denial).toContain("Firebreak's own files");
  }
  const unguarded = session('cursor', project, 'controls');
  expect((await unguarded.use('Read', { file_path: gateway.configPath })).denial).toBeUndefined();
});

test('install keeps the rest of the settings, replaces its own entry, and uninstall undoes it and revokes the key', async () => {
  const other = folder('settled');
  const file = join(folder('settled/.gemini'), 'settings.json');
  const original = [
    '\uFEFF{',
    '\t// My theme',
    '\t"theme": "dark", /* for now */',
    '\t"hooks": {',
    '\t\t"BeforeTool": [',
    '\t\t\t// Lint first',
    '\t\t\t{ "hooks": [{ "type": "command", "command": "lint" }] } // always',
    '\t\t]',
    '\t}',
    '}',
    '',
  ].join('\r\n');
  writeFileSync(file, original);
  const active = async () =>
    (await gateway.api('GET /api/keys')).filter(({ state }) => state === 'active').length;
  const before = await active();

  for (const _ of ['once', 'again']) await hook(other, 'install', 'gemini');
  const installed = readFileSync(file, 'utf8');
  for (const line of ['\uFEFF{\r\n', '// My theme', '/* for now */', '// Lint first', '// always', '"lint"'])
    expect(installed).toContain(line);
  expect(installed.match(/ hook gemini-cli /g)).toHaveLength(2);
  expect(installed).not.toContain('fbk_');
  expect(statSync(/--link (\S+)/.exec(installed)[1]).mode & 0o777).toBe(0o600);
  expect(await active()).toBe(before + 1);

  await hook(other, 'uninstall', 'gemini');
  expect(readFileSync(file, 'utf8')).toBe(original);
  expect(await active()).toBe(before);

  writeFileSync(file, '{\n  "theme": dark\n}');
  expect(await hook(other, 'install', 'gemini')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('line 2'),
  });
  expect(await active()).toBe(before);
});

test('the hook command loads no package', async () => {
  const list = `import { writeSync } from 'node:fs'; export const load = (url, ...rest) => (writeSync(2, url + ' '), rest[1](url));`;
  const register = `import { register } from 'node:module'; register(${JSON.stringify(`data:text/javascript,${list}`)});`;
  const env = {
    NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(register)}`,
    FIREBREAK_URL: gateway.url,
    FIREBREAK_KEY: await gateway.key('coder'),
  };
  const input = JSON.stringify({
    hook_event_name: 'PreToolUse',
    tool_name: 'Bash',
    tool_input: { command: 'ls' },
  });
  const { code, stdout, stderr } = await firebreak(['hook', 'codex'], { env, input });
  expect([code, stdout]).toEqual([0, '']);
  expect(stderr).toContain('/cli/hook.js');
  expect(stderr).not.toContain('node_modules');
});

test('input that is not an event is denied', async () => {
  for (const input of ['', 'not JSON', '{}', 'null'])
    expect((await firebreak(['hook', 'codex'], { input })).code).toBe(2);
});

test('a gateway that is frozen or gone is a denial that says how to start it; a report outlives a restart', async () => {
  const host = session('claude-code', project, 'outage');
  const running = await host.begin('Bash', { command: 'make' });
  process.kill(gateway.pid, 'SIGSTOP');
  expect(await host.shell('ls')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('does not answer'),
  });
  await gateway.kill();
  for (const name of NAMES) {
    const { code, denial } = await session(name, project, 'outage').shell('ls');
    expect([code, denial]).toEqual([2, expect.stringContaining(`firebreak serve -c ${gateway.configPath}`)]);
  }

  await gateway.start();
  await running.finish('built across a restart');
  expect((await gateway.cli('audit', 'export')).stdout).toContain('built across a restart');
});
