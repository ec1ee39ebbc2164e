import { Link } from '@tanstack/react-router';
import { type ReactNode, useId } from 'react';
import { Text } from './Text.js';

interface PageProps {
  title: string;
  /** The list that this page is an item of. */
  under?: { to: '/runs' | '/approvals' | '/tools' | '/incidents'; label: string };
  /** What the stop in the top bar starts with. */
  scope?: string;
  badges?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export const Page = ({ title, under, scope, badges, actions, children }: PageProps) => (
  <>
    <title>{`${title} · Firebreak`}</title>
    <div className="page-head" data-scope={scope}>
      {under && (
        <Link to={under.to} className="crumb" activeOptions={{ exact: true }}>
          {under.label}
        </Link>
      )}
      <h1>
        <Text>{title}</Text>
      </h1>
      {badges}
      <div className="actions">{actions}</div>
    </div>
    {children}
  </>
);

interface PanelProps {
  title: string;
  note?: ReactNode;
  actions?: ReactNode;
  tone?: 'bad' | 'warn';
  children: ReactNode;
}

export function Panel({ title, note, actions, tone, children }: PanelProps) {
  const id = useId();
  return (
    <section className={`panel ${tone ?? ''}`} aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <span className="muted">{note}</span>
        <div className="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

/** A wide column and a narrow one. On a phone, the narrow one follows. */
export const Split = ({ children, aside }: { children: ReactNode; aside: ReactNode }) => (
  <div className="split">
    <div className="stack">{children}</div>
    <div className="stack">{aside}</div>
  </div>
);

/** Names and values. One with no value is left out. */
export const Facts = ({ of }: { of: Record<string, ReactNode> }) => (
  <dl className="facts">
    {Object.entries(of).map(
      ([name, value]) =>
        (value === 0 || value) && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{typeof value === 'string' ? <Text>{value}</Text> : value}</dd>
          </div>
        ),
    )}
  </dl>
);

export const Empty = ({ children }: { children: ReactNode }) => <p className="empty">{children}</p>;
