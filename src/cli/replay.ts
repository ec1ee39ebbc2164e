import { type Command, Option } from 'commander';
import { PRESET_NAMES } from '../config/presets.js';
import type { Verdict } from '../replay/player.js';
import type { Choice } from '../replay/rules.js';
import { type Options, query } from './command.js';
import { plural, show, table } from './output.js';
import { Progress } from './progress.js';

function describe(verdicts: Verdict[]): string {
  const refused = verdicts.filter(({ refusedAt }) => refusedAt !== null);
  const rows = refused.map(({ id, calls, refusedAt, code, rule, message }) => ({
    run: id,
    calls,
    served: refusedAt,
    code,
    rule,
    why: message?.split('\n')[0],
  }));
  const all = verdicts.reduce((sum, { calls }) => sum + calls, 0);
  const rest = refused.reduce((sum, { calls, refusedAt }) => sum + calls - (refusedAt ?? calls), 0);
  const totals = `Replayed ${plural(verdicts.length, 'run')} and ${plural(all, 'call')}.`;
  if (rows.length === 0) return `${totals} Nothing would have been refused.`;
  return `${table(rows, '')}\n\n${totals} ${plural(rows.length, 'run')} would have met a refusal, with ${plural(rest, 'call')} to go.`;
}

function describeFlags(verdicts: Verdict[]): string {
  const rows = verdicts.flatMap(({ id, flags = [] }) =>
    flags.map(({ at, rule, message }) => ({
      run: id,
      at: new Date(at).toISOString(),
      flag: rule,
      why: message,
    })),
  );
  return rows.length > 0
    ? `\n\n${table(rows, '')}\n\nThe monitor would have raised ${plural(rows.length, 'flag')}.`
    : '';
}

export function addReplayCommand(program: Command): void {
  query(program, 'replay <file>', 'Show what a policy would have refused in recorded runs or an audit export')
    .addOption(
      new Option(
        '--preset <name>',
        'replay under a preset; the default is standard, unless -c or --agent is given',
      )
        .choices(PRESET_NAMES)
        .conflicts('agent'),
    )
    .option('--agent <name>', "replay this agent's runs alone, under the config")
    .addOption(new Option('--loops <rule>', 'override `loops`').choices(['progress', 'strict', 'off']))
    .action(async (file: string, options: Options & Omit<Choice, 'config'>, command: Command) => {
      const [{ loadConfigOffline }, { replay }, { chooseRules }] = await Promise.all([
        import('../config/load.js'),
        import('../replay/replay.js'),
        import('../replay/rules.js'),
      ]);
      const { preset, agent, loops } = options;
      const isAsked = agent !== undefined || command.getOptionValueSource('config') !== 'default';
      const config = isAsked && !preset ? loadConfigOffline(options.config) : undefined;
      const rulebook = chooseRules({ config, agent, preset, loops });
      const progress = new Progress('Replaying line');
      const verdicts = await replay(file, rulebook, (line) => progress.update(line)).finally(() =>
        progress.clear(),
      );
      show(options, verdicts, () => describe(verdicts) + describeFlags(verdicts));
    });
}
