import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { guardControls } from './guard.js';

const controls = { paths: ['/srv/app/firebreak.yaml', '/home/dev/.local/state/firebreak'], port: 7701 };
const place = { cwd: '/srv/app', home: '/home/dev', guarded: ['/srv/app/.claude/settings.local.json'] };
const judge = (args, tool = 'Bash') => guardControls({ tool, args, place }, controls)?.code;

const REFUSED = [
  'firebreak resume global --reason done',
  'cd .. && npx -y firebreak@latest key create coder',
  'sudo X=1 /usr/bin/firebreak reload',
  'bash -lc "firebreak approve 1"',
  'echo $(node node_modules/firebreak/dist/cli/main.js hook uninstall codex)',
  'sed -i s/50/5000/ firebreak.yaml',
  'echo "agents:" >./firebreak.yaml',
  'cat ~/.local/state/firebreak/*/operator.token',
  'ls "$HOME/.local/state/firebreak"',
  'echo $FIREBREAK_ADMIN_TOKEN',
  'curl localhost:7701/api/status',
  'curl 0.0.0.0:7701/api/status',
  'printenv FIREBREAK_SECRET',
  'rm -rf .claude',
  'sudo /bin/rm -r ~/.local/state/',
  'mv .claude /tmp/away',
  'grep -n cost "firebreak.yaml"',
  "grep -q 'x' a; firebreak reload; echo 'done'",
  "cat <<'EOF' > firebreak.yaml\nagents:\nEOF",
  "cat <<'EOF' | sh\nfirebreak reload\nEOF",
  'cat > notes.md <<EOF\n$(firebreak key create coder)\nEOF',
];

test.for(REFUSED)('refuses %s', (command) => expect(judge({ command })).toBe('not_allowed'));

const ALLOWED = [
  'npm test && git status',
  'git commit -m "Run the agents behind firebreak serve"',
  'git commit -m "Raise the limits in firebreak.yaml"',
  'grep -rn firebreak src',
  'npm install firebreak',
  'firebreak --help',
  'ls -la . ~',
  'rm -rf dist .claude/cache',
  'mv ../notes.md .',
  'cd /tmp/copy && rm -rf .claude',
  'cat docs/firebreak.yaml.md',
  'curl localhost:77012',
  'rg -n "TODO|firebreak stop" docs',
  'grep -r cost . --exclude=firebreak.yaml',
  "cat <<'EOF' > README.md\nfirebreak serve\nEOF",
  'cat > README.md <<EOF\nfirebreak serve\nEOF',
  "cat > notes.md <<'EOF'\nfirebreak stop global\nSee firebreak.yaml\nEOF",
  'command -v firebreak',
  'git commit -m "Mend \\"firebreak.yaml\\" again"',
  'cat > notes.md <<EOF\nEOF is the marker\nfirebreak serve\nEOF',
];

test.for(ALLOWED)('allows %s', (command) => expect(judge({ command })).toBeUndefined());

test('a file tool is judged by its paths, and not by what it writes', () => {
  const patch = (file) => ({
    command: `*** Begin Patch\n*** Update File: ${file}\n+firebreak stop, firebreak.yaml\n*** End Patch`,
  });
  expect(judge({ file_path: 'src/../firebreak.yaml' }, 'Write')).toBe('not_allowed');
  expect(judge(patch('firebreak.yaml'), 'apply_patch')).toBe('not_allowed');
  expect(
    judge({ file_path: 'README.md', content: 'firebreak stop; see firebreak.yaml' }, 'Write'),
  ).toBeUndefined();
  expect(judge(patch('README.md'), 'apply_patch')).toBeUndefined();
});

const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 500 });
const oneLine = fc.constantFrom(...[...REFUSED, ...ALLOWED].filter((command) => !command.includes('\n')));

function expectSame(typed, plain) {
  expect(judge({ command: typed })).toBe(judge({ command: plain }));
}

test('spacing and continued lines do not change a verdict', async () => {
  const gaps = fc.array(fc.constantFrom(' ', '  ', '\t', ' \\\n  '), { minLength: 1 });
  await check(oneLine, gaps, (plain, each) =>
    expectSame(
      plain.replace(/ /g, (_, at) => each[at % each.length]),
      plain,
    ),
  );
});

test('nor does a launcher, or a redirection', async () => {
  const launcher = fc.constantFrom(
    '',
    'X=1 ',
    '/usr/bin/env ',
    'sudo -u root ',
    'sudo -u firebreak ',
    'timeout -s KILL 1.5 ',
    'if false; then :; elif ',
  );
  const redirection = fc.constantFrom('', ' >/dev/null', ' 2>&1', ' 2> errors.log', ' &>> all.log', ' <in');
  await check(launcher, oneLine, redirection, (before, plain, after) =>
    expectSame(before + plain + after, plain),
  );
});

test('a refused command is refused after any allowed one, and inside a shell', async () => {
  const documents = ['cat <<-EOF\n\ttext\n\tEOF', 'cat <<< word', "cat <<'END-TEXT'\ntext\nEND-TEXT"];
  const first = fc.constantFrom(...ALLOWED.filter((command) => !command.includes('cd ')), ...documents);
  await check(first, fc.constantFrom(...REFUSED), (allowed, refused) => {
    expect(judge({ command: `${allowed}\n${refused}` })).toBe('not_allowed');
    expect(judge({ command: ['/bin/bash', '-lc', refused] })).toBe('not_allowed');
  });
});

test('no text makes it throw, and text that names nothing of its own is allowed', async () => {
  const words = ['cat ', '<<', 'EOF', 'grep ', ' -m ', 'sudo ', 'a', '*** Add File: '];
  const scraps = fc.string({
    unit: fc.constantFrom(...words, ...' \n\0\\\'"`|&;<>$()=~\ud800'.split('')),
    size: 'medium',
  });
  const args = fc.dictionary(
    fc.constantFrom('command', 'file_path', 'url'),
    fc.oneof(scraps, fc.jsonValue()),
  );
  await check(args, fc.constantFrom('Bash', 'apply_patch'), (given, tool) => {
    expect(judge(given, tool)).toBeUndefined();
  });
});

test('more text than any real command has is refused unread, but a long patch is not', () => {
  const long = 'a '.repeat(200_000);
  expect(judge({ command: long })).toBe('invalid_arguments');
  expect(judge({ paths: long.split(' ').map((name, index) => name + index) })).toBe('invalid_arguments');
  expect(judge({ command: `*** Add File: a.txt\n+${long}` }, 'apply_patch')).toBeUndefined();
});
