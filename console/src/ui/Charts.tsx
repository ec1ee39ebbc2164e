import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { SPANS } from '../api/ahead.js';
import { Chart, type Line } from './Chart.js';
import { ChoiceFilter } from './Filters.js';
import { count, short } from './format.js';
import { Loaded } from './Loaded.js';

export const SpanFilter = () => <ChoiceFilter name="span" label="Span" options={SPANS} />;

export const sumOf = <Point,>(points: Point[], of: Line<Point>['of']) =>
  points.reduce((sum, point) => sum + (of(point) ?? 0), 0);

interface TallyProps<Point> {
  title: string;
  points: Point[];
  lines: [Line<Point>, ...Line<Point>[]];
  format?: (value: number) => string;
  emptyTop?: number;
}

/** A chart of something that adds up. Its total is that of the first line. */
export function Tally<Point extends { at: number }>({ format, ...chart }: TallyProps<Point>) {
  const total = (format ?? count)(sumOf(chart.points, chart.lines[0].of));
  return <Chart {...chart} total={total} format={format ?? short} isWhole />;
}

interface ChartsProps<Point> {
  query: UseQueryResult<{ points: Point[] }>;
  /** The part of the calls to draw beside all of them. */
  trouble: Line<Point>;
  children: (points: Point[]) => ReactNode;
}

/** Calls over time, and then further charts of the same points. */
export const Charts = <Point extends { at: number; calls: number }>({
  query,
  trouble,
  children,
}: ChartsProps<Point>) => (
  <Loaded query={query}>
    {({ points }) => (
      <div className="charts">
        <Tally
          title="Calls"
          points={points}
          lines={[{ label: 'all', tone: 'info', of: (each) => each.calls }, trouble]}
        />
        {children(points)}
      </div>
    )}
  </Loaded>
);
