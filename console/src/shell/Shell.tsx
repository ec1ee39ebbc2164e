import { Link, Outlet } from '@tanstack/react-router';
import { LogOut, Monitor, Moon, Sun } from 'lucide-react';
import { use } from 'react';
import { Operator } from '../api/operator.js';
import { LastStatus, useChange, useStatus, useStatusQuery } from '../api/queries.js';
import { signOut } from '../api/session.js';
import { PageStop } from '../stop/StopButton.js';
import { Dialogs } from '../ui/Action.js';
import { Problem } from '../ui/Loaded.js';
import { Banners, useIsLost } from './Banners.js';
import { Mark } from './Mark.js';
import { Shortcuts } from './Shortcuts.js';
import { SECTIONS } from './sections.js';
import { applyTheme, savedTheme, THEMES, useTheme } from './theme.js';

const Count = ({ of = 0, max = Infinity }: { of?: number; max?: number }) =>
  of > 0 && <span className="count">{of < max ? of : `${max}+`}</span>;

function Navigation() {
  const status = useStatus();
  const waiting: Record<string, number | undefined> = {
    '/approvals':
      status && status.approvals.length + status.keptMessages.length + status.withheldResults.length,
    '/incidents': status?.incidents.length,
    '/tools': status?.openCircuits.length,
  };
  return (
    <nav aria-label="Sections">
      {SECTIONS.map(({ to, label, Icon }) => (
        <Link key={to} to={to} activeOptions={{ exact: to === '/', includeSearch: false }}>
          <Icon /> {label} <Count of={waiting[to]} max={status?.maxListed} />
        </Link>
      ))}
    </nav>
  );
}

function ThemeButton() {
  useTheme();
  const theme = savedTheme();
  const Icon = { system: Monitor, light: Sun, dark: Moon }[theme];
  const next = THEMES[THEMES.indexOf(theme) + 1] ?? 'system';
  const label = `Theme: ${theme}. Switch to ${next}`;
  return (
    <button type="button" className="icon" aria-label={label} title={label} onClick={() => applyTheme(next)}>
      <Icon />
    </button>
  );
}

export function Shell() {
  const { name, access } = use(Operator);
  const isLost = useIsLost();
  const status = useStatusQuery().data;
  const [connection, tone] = isLost
    ? ['Offline', 'bad']
    : status
      ? ['Live', 'good']
      : ['Connecting', 'muted'];
  const leave = useChange(signOut);
  return (
    <LastStatus value={status}>
      <Dialogs>
        <div className={`shell ${isLost ? 'lost' : ''}`}>
          <header>
            <button type="button" className="skip" onClick={() => document.querySelector('main')?.focus()}>
              Skip to the page
            </button>
            <div className="top">
              <span className="brand">
                <Mark /> Firebreak
              </span>
              <span className={`pulse ${tone}`}>{connection}</span>
              <span className="muted wide">
                {name} · {access}
              </span>
              <Shortcuts />
              <ThemeButton />
              <button
                type="button"
                className="icon"
                aria-label="Sign out"
                title="Sign out"
                onClick={() => leave.mutate()}
              >
                <LogOut />
              </button>
              <PageStop />
            </div>
            <Banners />
          </header>
          <Navigation />
          <main tabIndex={-1}>
            <Problem error={leave.error} />
            <Outlet />
          </main>
        </div>
      </Dialogs>
    </LastStatus>
  );
}
