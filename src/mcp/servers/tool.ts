import { compileSchema } from '../../config/json-schema.js';
import type { Call } from '../../core/call.js';
import type { Validator } from '../../core/fleet/rules.js';
import { foldCase, isObject, type JsonObject, objectOr } from '../../core/json.js';
import { assertUnambiguous, membersOf, objectText } from '../../core/json-text.js';
import { WITHHELD } from '../../core/pins.js';
import type { Hints } from '../../core/policy.js';
import { type Refusal, refusal } from '../../core/refusal.js';
import { messageOf } from '../../gateway/log.js';
import { type MirroredParameter, mirroredParameters } from '../mirror.js';
import type { Listed } from './query.js';

const MAX_SCHEMA_DEPTH = 256;

/** One tool as its server defines it. Schemas are compiled on first use: most tools are never called. */
export class Tool {
  readonly name: string;
  readonly text: string;
  readonly hints: Hints;
  readonly properties: JsonObject;
  readonly mirrored: MirroredParameter[] = [];
  /** Why clients could not use its definition. Such a tool is left out of lists, or it would fail the whole list. */
  readonly defect?: string;
  /** It has changed, and an operator has not accepted the change. */
  isWithheld = false;
  readonly #input: JsonObject;
  readonly #output: JsonObject | undefined;
  readonly #validators = new Map<string, Validator | Error>();

  constructor({ id, value, text }: Listed) {
    this.name = id;
    this.text = text;
    const { readOnlyHint, idempotentHint } = objectOr(value.annotations);
    this.hints = { readOnly: readOnlyHint === true, idempotent: idempotentHint === true };
    this.#input = objectOr(value.inputSchema);
    this.#output = isObject(value.outputSchema) ? value.outputSchema : undefined;
    this.properties = objectOr(this.#input.properties);
    try {
      assertUnambiguous(text, MAX_SCHEMA_DEPTH);
      const { type, properties = {}, required = [] } = this.#input;
      if (type !== 'object') throw new Error('its inputSchema is not of type "object"');
      if (!isObject(properties) || !Array.isArray(required)) throw new Error('its inputSchema is malformed');
      this.mirrored = mirroredParameters(this.#input);
    } catch (error) {
      this.defect = messageOf(error);
    }
  }

  /** Why its arguments cannot be checked, if they cannot. */
  get problem(): string | undefined {
    const validator = this.defect === undefined && this.#inputValidator([]);
    return validator instanceof Error ? `its inputSchema is broken: ${validator.message}` : this.defect;
  }

  /** The input schema's text without the arguments that the gateway sets. */
  inputSchemaWithout(hidden: string[]): string {
    const schema = membersOf(membersOf(this.text).get('inputSchema') ?? '{}');
    const properties = membersOf(schema.get('properties') ?? '{}');
    for (const name of hidden) properties.delete(name);
    if (schema.has('properties')) schema.set('properties', objectText(properties));
    const { required } = this.#input;
    if (Array.isArray(required))
      schema.set('required', JSON.stringify(required.filter((name) => !hidden.includes(name as string))));
    return objectText(schema);
  }

  /** `args` are the agent's own, as plain `JSON.parse` reads them, and none of them is `hidden`. */
  check(args: JsonObject, hidden: string[]): Refusal | undefined {
    if (this.isWithheld) return WITHHELD;
    const validate = this.defect === undefined && this.#inputValidator(hidden);
    if (typeof validate !== 'function') {
      return refusal('unavailable', `This tool cannot be used, because ${this.problem}. Go on without it.`, {
        rule: 'schema',
      });
    }
    const fault = validate(args) ?? this.#caseClash(args);
    if (!fault) return undefined;
    const parameter = fault.path.slice(0, 100);
    const known = Object.keys(this.properties).filter((name) => !hidden.includes(name));
    const message =
      `${parameter ? `The argument \`${parameter}\`` : 'The arguments'} ${fault.problem}. ` +
      `This tool takes: ${known.join(', ').slice(0, 600) || 'no arguments'}. Fix that and call again.`;
    return refusal('invalid_arguments', message, { rule: 'schema', parameter });
  }

  // Otherwise a cap could check `amount` while the server reads `Amount`.
  #caseClash(args: JsonObject): ReturnType<Validator> {
    const unlisted = Object.keys(args).filter((key) => !Object.hasOwn(this.properties, key));
    if (unlisted.length === 0) return undefined;
    const seen = new Map(Object.keys(this.properties).map((key) => [foldCase(key), key]));
    for (const path of unlisted) {
      const other = seen.get(foldCase(path));
      if (other !== undefined)
        return { path, problem: `differs only in case from \`${other.slice(0, 100)}\`` };
      seen.set(foldCase(path), path);
    }
    return undefined;
  }

  misuseIn(args: JsonObject): Call['misused'] {
    const isOpen =
      !this.#input.properties || this.#input.additionalProperties || this.#input.patternProperties;
    for (const parameter of Object.keys(args)) {
      const isListed = Object.hasOwn(this.properties, parameter);
      if (!isListed && !isOpen) return { parameter: parameter.slice(0, 100), problem: 'unknown' };
      if (isListed && objectOr(this.properties[parameter]).deprecated === true)
        return { parameter, problem: 'deprecated' };
    }
    return undefined;
  }

  /** An output schema that cannot be compiled holds nothing against a result. */
  readonly fitsOutputSchema = ({ structuredContent }: JsonObject): boolean => {
    const output = this.#output;
    const validate = output && this.#compiled('output', () => output);
    if (typeof validate !== 'function') return true;
    try {
      return structuredContent !== undefined && !validate(structuredContent);
    } catch {
      return false;
    }
  };

  #inputValidator(hidden: string[]) {
    return this.#compiled(
      `input:${hidden.join()}`,
      () => JSON.parse(this.inputSchemaWithout(hidden)) as JsonObject,
    );
  }

  #compiled(key: string, schema: () => JsonObject): Validator | Error {
    if (!this.#validators.has(key)) {
      try {
        this.#validators.set(key, compileSchema(schema()));
      } catch (error) {
        this.#validators.set(key, error as Error);
      }
    }
    return this.#validators.get(key) as Validator | Error;
  }
}
