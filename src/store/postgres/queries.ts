import type { QueryConfig } from 'pg';
import { digest } from '../../core/hash.js';
import type { Kind } from '../../core/state.js';
import { type Amendment, indexedType, type JournalQuery, NOT_A_READ, type RecordQuery } from '../store.js';
import { asJson, HAS_INDEXED_TYPE, JOURNAL_COLUMNS, keyColumn, runColumn, TYPE_COLUMN } from './columns.js';

/** A condition and its parameters, each written `?`. It is left out when its last parameter is undefined. */
type Condition = [sql: string, ...parameters: unknown[]];

function select(head: string, conditions: Condition[], tail: string, limit?: number): QueryConfig {
  const used = conditions.filter((condition) => condition.at(-1) !== undefined);
  const where = ['TRUE', ...used.map(([sql]) => sql)].join(' AND ');
  let count = 0;
  return {
    text: `${head} WHERE ${where} ${tail} LIMIT ?`.replaceAll('?', () => `$${++count}`),
    values: [...used.flatMap(([, ...values]) => values), limit],
  };
}

const fieldsEqual = (column: string, fields: RecordQuery['where'] = {}) =>
  Object.entries(fields).flatMap(([path, value]): Condition[] => {
    const field = `${asJson(column)} #>> ?::text[]`;
    if (value === undefined) return [];
    if (value === null) return [[`${field} IS NULL`, path.split('.')]];
    // Looking for the text first spares parsing nearly every row.
    const json = JSON.stringify(value);
    return [[`strpos(${column}, ?) > 0 AND ${field} = ${asJson('?')} #>> '{}'`, json, path.split('.'), json]];
  });

const fieldOf = (field: string) => `${asJson('value')} ->> '${field}'`;

function holding(search: RecordQuery['search']): Condition[] {
  if (!search) return [];
  const [sought, json] = [`lower(${asJson('?')} #>> '{}')`, JSON.stringify(search.text)];
  const tests = search.fields.map((field) => `strpos(lower(${fieldOf(field)}), ${sought}) > 0`);
  return [
    [
      `strpos(lower(value), lower(?)) > 0 AND (${tests.join(' OR ')})`,
      json.slice(1, -1),
      ...tests.map(() => json),
    ],
  ];
}

export const countQuery = (kind: Kind, by: string[], where: RecordQuery['where']) =>
  select(
    `SELECT ${by.map((field) => `${fieldOf(field)} AS "${field}"`).join()}, count(*)::int AS count FROM records`,
    [['kind = ?', kind], ...fieldsEqual('value', where)],
    `GROUP BY ${by.map((_, index) => index + 1).join()}`,
  );

export const recordsQuery = (kind: Kind, { where, search, permanent, before, limit }: RecordQuery) =>
  select(
    'SELECT value FROM records',
    [
      [permanent ? 'due_at IS NULL AND kind = ?' : 'kind = ?', kind],
      ['id < ?', before && keyColumn(before)],
      ...holding(search),
      ...fieldsEqual('value', where),
    ],
    'ORDER BY id DESC',
    limit,
  );

const rowsQuery = (
  {
    where: { run, ...fields } = {},
    mentioning,
    withoutReads,
    chain,
    after,
    before,
    newestFirst,
    limit,
  }: JournalQuery,
  horizon?: string,
) =>
  select(
    `SELECT ${JOURNAL_COLUMNS} FROM journal`,
    [
      ['run = ?', runColumn(run) ?? undefined],
      [`${HAS_INDEXED_TYPE} AND ${TYPE_COLUMN} = ?`, runColumn(indexedType({ run, ...fields })) ?? undefined],
      ['strpos(text, ?) > 0', mentioning],
      [`${NOT_A_READ} AND ?`, withoutReads || undefined],
      ['chain = ?', chain],
      ['position > ?', after],
      ['position < ?', before === Infinity ? undefined : before],
      ['position <= ?', horizon],
      ...fieldsEqual('text', fields),
    ],
    `ORDER BY journal.position ${newestFirst ? 'DESC' : ''}`,
    limit,
  );

export function journalQuery(asked: JournalQuery, horizon?: string): QueryConfig {
  const query = rowsQuery(asked, horizon);
  // A trace asks this of every run, and planning it each time takes as long as running it.
  return asked.withoutReads && asked.where?.run ? { ...query, name: digest(query.text) } : query;
}

export function amendQuery({ remove = [], erase = [], replace = [] }: Amendment): QueryConfig {
  return {
    text: `WITH removed AS (DELETE FROM journal WHERE position = ANY ($1)),
             erased AS (UPDATE journal SET body = NULL WHERE position = ANY ($2))
           UPDATE journal SET text = new.text, body = NULL, run = NULL, relayed_by = NULL
           FROM unnest($3::bigint[], $4::text[]) new (position, text) WHERE journal.position = new.position`,
    values: [remove, erase, replace.map(({ position }) => position), replace.map(({ text }) => text)],
  };
}
