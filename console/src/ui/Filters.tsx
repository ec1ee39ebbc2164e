import { Link } from '@tanstack/react-router';
import { useEffect, useEffectEvent, useRef } from 'react';
import { PAGE_SIZE } from '../api/ahead.js';
import { useFilters } from './search.js';

const TYPING_PAUSE_MS = 250;

export function TextFilter({ name, label, options }: { name: string; label: string; options?: string[] }) {
  const [filters, setFilters] = useFilters();
  const value = filters[name] ?? '';
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const follow = useEffectEvent(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = value;
  });
  useEffect(follow, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);
  return (
    <>
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        list={options && `${name}-options`}
        autoCapitalize="off"
        defaultValue={value}
        onChange={({ target }) => {
          clearTimeout(timer.current);
          timer.current = setTimeout(() => setFilters({ [name]: target.value.trim() }), TYPING_PAUSE_MS);
        }}
      />
      {options && <Suggestions id={`${name}-options`} options={options} />}
    </>
  );
}

export const Suggestions = ({ id, options }: { id: string; options: string[] }) => (
  <datalist id={id}>
    {options.map((option) => (
      <option key={option} value={option} />
    ))}
  </datalist>
);

/** One of a few values. The first is the default. */
export function ChoiceFilter({ name, label, options }: { name: string; label: string; options: string[] }) {
  const [filters, setFilters] = useFilters();
  return (
    <div className="choices" role="group" aria-label={label}>
      {options.map((option, index) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === (filters[name] ?? options[0])}
          onClick={() => setFilters({ [name]: index === 0 ? undefined : option })}
        >
          {option}
        </button>
      ))}
    </div>
  );
}

/** `next` is where the following page starts, if there may be one. */
export function Pager({ next }: { next?: string | number }) {
  const [filters] = useFilters();
  const page = (label: string, before?: string) => (
    <Link to="." search={{ ...filters, before }} className="button" activeOptions={{ exact: true }}>
      {label}
    </Link>
  );
  return (
    <div className="pager">
      {filters.before && page('Newest')}
      {next !== undefined && page('Older', String(next))}
    </div>
  );
}

export const nextAfter = (rows: { id: string }[]) => rows[PAGE_SIZE - 1]?.id;
