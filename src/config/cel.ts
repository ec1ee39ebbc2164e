import type * as Cel from '@bufbuild/cel';
import { z } from 'zod';
import { isObject, type Json } from '../core/json.js';
import type { Expression, Variables } from '../core/policy.js';
import { library } from './library.js';

const cel = library<typeof Cel>('@bufbuild/cel');

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '_+_': (a, b) => a + b,
  '_-_': (a, b) => a - b,
  '_*_': (a, b) => a * b,
  '_/_': (a, b) => a / b,
};

// JSON numbers are doubles and `100` is an int, so plain CEL would fail on `args.amount * 100`.
function newEnvironment() {
  const { CelScalar, celEnv, celFunc } = cel();
  const { DOUBLE, INT } = CelScalar;
  return celEnv({
    funcs: Object.entries(ARITHMETIC).flatMap(([operator, apply]) => [
      celFunc(operator, [DOUBLE, INT], DOUBLE, (a, b) => apply(a, Number(b))),
      celFunc(operator, [INT, DOUBLE], DOUBLE, (a, b) => apply(Number(a), b)),
    ]),
  });
}

let environment: ReturnType<typeof newEnvironment> | undefined;

const TYPE_NAMES = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint'];

// Maps, because CEL takes a plain object with a `$typeName` for a protobuf message.
function toCel(value: Json): Cel.CelInput {
  if (Array.isArray(value)) return value.map(toCel);
  return isObject(value) ? new Map(Object.entries(value).map(([key, item]) => [key, toCel(item)])) : value;
}

function fromCel(value: unknown): Json {
  if (value instanceof Error) throw value;
  const { isCelList, isCelMap, isCelUint } = cel();
  if (isCelUint(value)) return fromCel(value.value);
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (isCelList(value)) return Array.from(value, fromCel);
  if (isCelMap(value))
    return Object.fromEntries(Array.from(value, ([key, item]) => [fromCel(key), fromCel(item)]));
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (Number.isFinite(value)) return value as number;
  throw new Error('its value is not one that JSON can hold');
}

/** The variables that an expression reads, less those that its own macros bind. */
function freeVariables(tree: unknown): Set<string> {
  const used = new Set<string>();
  const bound = new Set(TYPE_NAMES);
  JSON.stringify(tree, (key, node: { case?: string; value: { name: string } }) => {
    if (node?.case === 'identExpr') used.add(node.value.name);
    if (key === 'iterVar' || key === 'accuVar') bound.add(node as unknown as string);
    return typeof node === 'bigint' ? 0 : node;
  });
  return new Set([...used].filter((name) => !bound.has(name)));
}

function compile(source: string, known: (keyof Variables)[]): Expression {
  const tree = cel().parse(source);
  const used = [...freeVariables(tree)] as (keyof Variables)[];
  const unknown = used.find((name) => !known.includes(name));
  if (unknown) {
    throw new Error(
      `there is no \`${unknown}\` here, only ${known.join(', ')}. To mean the text, write "'${unknown}'"`,
    );
  }
  const run = cel().plan((environment ??= newEnvironment()), tree);
  return {
    source,
    evaluate(variables) {
      try {
        return fromCel(run(Object.fromEntries(used.map((name) => [name, toCel(variables[name] ?? null)]))));
      } catch (error) {
        return error as Error;
      }
    },
  };
}

const expressionOver = (known: (keyof Variables)[]) =>
  z
    .union([z.string(), z.number(), z.boolean()], { error: 'expected a number or a CEL expression' })
    .transform((input, context): Expression => {
      if (typeof input !== 'string') return { source: String(input), evaluate: () => input };
      try {
        return compile(input.trim(), known);
      } catch (error) {
        context.addIssue({
          code: 'custom',
          message: `not a valid CEL expression: ${(error as Error).message}`,
        });
        return z.NEVER;
      }
    });

export const callExpression = expressionOver(['args', 'run', 'agent']);
export const resultExpression = expressionOver(['args', 'result', 'run', 'agent']);
