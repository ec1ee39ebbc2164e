import { type MouseEvent, type ReactNode, useState } from 'react';
import { count } from './format.js';
import { Empty } from './Page.js';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** `wide` is left out on a phone, `grow` takes the spare width, `brief` is cut early, and `end` is set to the right. */
  look?: string;
}

const SHOWN_AT_ONCE = 100;

/** A click anywhere in a row follows its first cell's link. */
function followRow({ target, currentTarget }: MouseEvent<HTMLTableRowElement>) {
  if ((target as Element).closest('a, button, dialog') || getSelection()?.toString()) return;
  currentTarget.querySelector<HTMLElement>('td:first-child a')?.click();
}

/** Gives the first of many items, and a button for more. */
export function useFirst<Item>(items: Item[], first = SHOWN_AT_ONCE): [shown: Item[], more: ReactNode] {
  const [limit, setLimit] = useState(first);
  const more = items.length > limit && (
    <button type="button" className="more" onClick={() => setLimit(limit * 4)}>
      Show more ({count(items.length - limit)} left)
    </button>
  );
  return [items.slice(0, limit), more];
}

interface Props<Row> {
  rows: Row[];
  columns: Column<Row>[];
  empty: ReactNode;
}

export function Table<Row extends { id: string | number }>({ rows, columns, empty }: Props<Row>) {
  const [shown, more] = useFirst(rows);
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, look }) => (
              <th key={title} className={look}>
                {title || <span className="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={row.id} onClick={followRow}>
              {columns.map(({ title, cell, look }) => (
                <td key={title} className={look}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}
