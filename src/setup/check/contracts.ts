import { glob, matching } from '../../config/glob.js';
import type { ServerSettings } from '../../config/servers.js';
import { objectOr } from '../../core/json.js';
import type { SurveyedTool } from '../survey.js';
import { expressionsIn, faultOf } from './expressions.js';
import { didYouMean, type Finding, type Inspection } from './finding.js';
import { missingField, requiredIn } from './shapes.js';

type Contracts = ServerSettings['tools'];
type Tools = Map<string, SurveyedTool>;

const injectedBy = ({ inject = {}, idempotencyKey }: Contracts[string]) => [
  ...Object.keys(inject),
  ...(idempotencyKey ? [idempotencyKey] : []),
];
const injectedInto = (tool: string, contracts: Contracts) =>
  matching(contracts, tool).flatMap(([, contract]) => injectedBy(contract));

function* unknownArguments(
  { tool, definition }: SurveyedTool,
  names: string[],
  path: string[],
): Generator<Finding> {
  for (const name of names) {
    const missing = missingField(definition.inputSchema, [name]);
    if (missing)
      yield {
        level: 'error',
        path,
        message: `${tool.name} has no argument \`${name}\`.${didYouMean(name, missing.known)}`,
      };
  }
}

function* inspectUndo(
  { undo }: Contracts[string],
  tools: Tools,
  contracts: Contracts,
  path: string[],
): Generator<Finding> {
  if (typeof undo !== 'object') return;
  const target = tools.get(undo.tool);
  if (!target) {
    yield {
      level: 'error',
      path: [...path, 'tool'],
      message: `there is no tool ${undo.tool}.${didYouMean(undo.tool, [...tools.keys()])}`,
    };
    return;
  }
  const given = Object.keys(undo.arguments);
  yield* unknownArguments(target, given, [...path, 'arguments']);
  const supplied = [...given, ...injectedInto(undo.tool, contracts)];
  const lacking = requiredIn(objectOr(target.definition.inputSchema)).filter(
    (name) => !supplied.includes(name),
  );
  if (lacking.length > 0)
    yield {
      level: 'error',
      path: [...path, 'arguments'],
      message: `${undo.tool} also needs: ${lacking.join(', ')}.`,
    };
}

export const inspectContracts: Inspection = function* ({ settings }, servers) {
  for (const [server, { tools: contracts }] of Object.entries(settings.servers)) {
    const tools = servers.get(server)?.tools;
    if (!tools) continue;
    for (const [pattern, contract] of Object.entries(contracts)) {
      if (/^(resource|prompt):/.test(pattern)) continue;
      const path = ['servers', server, 'tools', pattern];
      const matches = glob(pattern);
      const covered = [...tools.values()].filter(({ tool }) => matches(tool.name));
      if (covered.length === 0)
        yield {
          level: 'error',
          path,
          message: `it matches no tool of ${server}.${didYouMean(pattern, [...tools.keys()])}`,
        };
      yield* inspectUndo(contract, tools, contracts, [...path, 'undo']);
      // The result of an undo's check is that of another tool.
      const expressions = [...expressionsIn(contract)];
      for (const surveyed of covered) {
        // A glob may inject into tools that have no use for the argument.
        if (!pattern.includes('*')) yield* unknownArguments(surveyed, injectedBy(contract), path);
        const injected = injectedInto(surveyed.tool.name, contracts);
        for (const [keys, expression] of expressions) {
          const definition = keys.includes('check')
            ? { ...surveyed.definition, outputSchema: null }
            : surveyed.definition;
          const fault = faultOf(expression, definition, injected);
          if (fault) yield { ...fault, path: [...path, ...keys] };
        }
      }
    }
  }
};
