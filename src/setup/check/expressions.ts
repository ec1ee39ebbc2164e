import { parse } from '@bufbuild/cel';
import { isObject, type JsonObject, objectOr } from '../../core/json.js';
import type { Expression } from '../../core/policy.js';
import { didYouMean, type Finding } from './finding.js';
import { missingField, requiredIn, sampleOf } from './shapes.js';

type Node = ReturnType<typeof parse>['expr'];

/** `args.a["b"]` as `['args', 'a', 'b']`. */
function pathOf(node: Node | undefined): string[] | undefined {
  const kind = node?.exprKind;
  const extend = (base: Node | undefined, field: string) => pathOf(base)?.concat(field);
  if (kind?.case === 'identExpr') return [kind.value.name];
  if (kind?.case === 'selectExpr') return extend(kind.value.operand, kind.value.field);
  if (kind?.case !== 'callExpr' || kind.value.function !== '_[_]') return undefined;
  const [base, index] = kind.value.args;
  const constant = index?.exprKind.case === 'constExpr' ? index.exprKind.value.constantKind : undefined;
  return constant?.case === 'stringValue' ? extend(base, constant.value) : undefined;
}

function pathsIn(source: string): string[][] {
  const paths: string[][] = [];
  JSON.stringify(parse(source).expr, (_, node: Node) => {
    const path = pathOf(node);
    if (path) paths.push(path);
    return path || typeof node === 'bigint' ? 0 : node;
  });
  return paths;
}

/** Every expression in a contract, with the keys that lead to it. */
export function* expressionsIn(value: unknown, path: string[] = []): Generator<[path: string[], Expression]> {
  if (typeof value !== 'object' || value === null) return;
  if (typeof (value as Expression).evaluate === 'function') yield [path, value as Expression];
  else for (const [key, item] of Object.entries(value)) yield* expressionsIn(item, [...path, key]);
}

/** What would make an expression fail on calls of this tool. A failed expression refuses the call. */
export function faultOf(
  expression: Expression,
  definition: JsonObject,
  injected: string[],
): Omit<Finding, 'path'> | undefined {
  const { name, inputSchema, outputSchema } = definition as JsonObject & { name: string };
  const schemas = new Map([
    ['args', inputSchema],
    ['result', outputSchema],
  ]);
  const paths = pathsIn(expression.source).filter(
    ([root, field = '']) => !(root === 'args' && injected.includes(field)),
  );
  for (const [root = '', ...path] of paths) {
    const missing = missingField(schemas.get(root), path);
    if (!missing) continue;
    const message = `${name} has no \`${missing.name}\` in its ${root === 'args' ? 'arguments' : 'result'}.`;
    return { level: 'error', message: message + didYouMean(missing.name, missing.known) };
  }

  const args = objectOr(sampleOf(inputSchema));
  const failureWith = (given: JsonObject) => {
    const variables = {
      args: given,
      result: sampleOf(outputSchema),
      run: { id: '', tenant: '' },
      agent: { name: '', owner: '' },
    };
    const value = expression.evaluate(variables);
    return value instanceof Error ? value.message : '';
  };
  const failure = failureWith(args);
  if (/overload/.test(failure) && !/null_type/.test(failure)) {
    const hint =
      /double/.test(failure) && /\bint\b/.test(failure)
        ? ' Every JSON number is a double: convert it with int(…).'
        : '';
    return { level: 'error', message: `it mixes types on every call of ${name}: ${failure}.${hint}` };
  }

  const required = isObject(inputSchema) ? [...requiredIn(inputSchema), ...injected] : [];
  const optional = paths.find(([root, field = '']) => {
    const { [field]: _, ...without } = args;
    return root === 'args' && !failure && field in args && !required.includes(field) && failureWith(without);
  })?.[1];
  if (optional === undefined) return undefined;
  return {
    level: 'warning',
    message: `it fails on a call of ${name} without \`${optional}\`, which is optional. Test for it with has(args.${optional}).`,
  };
}
