// What a JSON Schema says about the values that expressions will meet.
import { isObject, type Json, type JsonObject, objectOr } from '../../core/json.js';

const MAX_DEPTH = 6;
const UNLISTED_FIELDS = ['additionalProperties', 'patternProperties', 'anyOf', 'oneOf', 'allOf', '$ref'];

/** The first step of the path that the schema has no room for, with the fields that it lists there. */
export function missingField(
  schema: Json | undefined,
  path: string[],
): { name: string; known: string[] } | undefined {
  const [name, ...rest] = path;
  if (name === undefined || !isObject(schema) || !isObject(schema.properties)) return undefined;
  if (Object.hasOwn(schema.properties, name)) return missingField(schema.properties[name], rest);
  return UNLISTED_FIELDS.some((keyword) => schema[keyword])
    ? undefined
    : { name, known: Object.keys(schema.properties) };
}

export const requiredIn = ({ required }: JsonObject) => (Array.isArray(required) ? required.map(String) : []);

/** A value of the schema's type. Null stands for one whose type is not plain to see. */
export function sampleOf(given: Json | undefined, depth = 0): Json {
  const schema = depth < MAX_DEPTH ? objectOr(given) : {};
  const type = [schema.type].flat().find((each) => each !== 'null');
  if (type === 'array') return [sampleOf(schema.items, depth + 1)];
  if (type !== 'object') return SAMPLES.get(type) ?? null;
  return Object.fromEntries(
    Object.entries(objectOr(schema.properties)).map(([name, field]) => [name, sampleOf(field, depth + 1)]),
  );
}

const SAMPLES = new Map<unknown, Json>([
  ['string', '1'],
  ['number', 1],
  ['integer', 1],
  ['boolean', true],
]);
