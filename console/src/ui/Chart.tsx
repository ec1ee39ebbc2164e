import { useEffect, useRef, useState } from 'react';
import uPlot from 'uplot';
import { useTheme } from '../shell/theme.js';
import type { Tone } from './Badge.js';
import { clockTime } from './Time.js';

export interface Line<Point> {
  label: string;
  tone: Tone;
  of: (point: Point) => number | null;
}

interface Props<Point> {
  title: string;
  /** The figure for the whole span. */
  total: string;
  points: Point[];
  lines: Line<Point>[];
  format: (value: number) => string;
  /** For counts, whose axis has no fractions. */
  isWhole?: boolean;
  /** Where the axis ends while every value is zero. */
  emptyTop?: number;
}

const HEIGHT = 132;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9].flatMap((power) => [
  power,
  2 * power,
  5 * power,
]);

/** A canvas cannot read a style sheet, so the browser resolves each colour on an element. */
function colourOf(name: string, element: HTMLElement, alpha = 1): string {
  element.style.color = `var(--${name})`;
  return getComputedStyle(element).color.replace(')', `, ${alpha})`);
}

/** One sample makes no line, so it is drawn as a dot. */
function loneSample({ data }: uPlot, series: number): number[] | null {
  const sampled = Array.from(data[series] ?? []).flatMap((value, index) => (value === null ? [] : [index]));
  return sampled.length === 1 ? sampled : null;
}

function optionsFor<Point>(
  { lines, format, isWhole, emptyTop = 1 }: Props<Point>,
  box: HTMLElement,
  onHover: (index?: number) => void,
): uPlot.Options {
  const axis = {
    stroke: colourOf('muted', box),
    font: `11px ${getComputedStyle(box).fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: box.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? undefined)] },
    scales: { y: { range: (_, __, most) => [0, (most || emptyTop) * 1.1] } },
    axes: [
      {
        ...axis,
        size: 24,
        space: 70,
        grid: { show: false },
        incrs: [1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60_000),
        values: '{HH}:{mm}',
      },
      {
        ...axis,
        size: 52,
        space: 28,
        incrs: isWhole ? WHOLE_STEPS : undefined,
        grid: { stroke: colourOf('line', box), width: 1 },
        values: (_, ticks) => ticks.map(format),
      },
    ],
    series: [
      {},
      ...lines.map(({ tone }) => ({
        stroke: colourOf(tone, box),
        fill: colourOf(tone, box, 0.08),
        width: 1.5,
        points: { show: false, filter: loneSample, fill: colourOf(tone, box) },
        spanGaps: true,
      })),
    ],
  };
}

export function Chart<Point extends { at: number }>(props: Props<Point>) {
  const { title, total, points, lines, format } = props;
  // The last step is still being filled, and would look like a fall.
  const whole = points.slice(0, -1);
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const [hovered, setHovered] = useState<number>();
  const theme = useTheme();

  useEffect(() => {
    const element = box.current as HTMLElement;
    const made = new uPlot(optionsFor(props, element, setHovered), undefined, element);
    const observer = new ResizeObserver(() => {
      if (made.width !== element.clientWidth) made.setSize({ width: element.clientWidth, height: HEIGHT });
    });
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [theme]);

  useEffect(
    () => plot.current?.setData([whole.map(({ at }) => at), ...lines.map(({ of }) => whole.map(of))]),
    [theme, points],
  );

  const point = points[hovered ?? -1];
  return (
    <figure className="panel chart">
      <figcaption>
        <span className="muted">{point ? `${title} at ${clockTime(point.at)}` : title}</span>
        <strong>{total}</strong>
        <span className="legend">
          {lines.map(({ label, tone, of }) => (
            <span key={label} className={tone}>
              {label} {point && format(of(point) ?? 0)}
            </span>
          ))}
        </span>
      </figcaption>
      <div ref={box} role="img" aria-label={`${title} over time: ${total}`} />
    </figure>
  );
}
