import { Link } from '@tanstack/react-router';
import {
  Controls,
  type Edge,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useViewportStore,
} from '@xyflow/react';
import { useEffect, useMemo, useSyncExternalStore } from 'react';
import { reveal } from '../../../../src/core/exact-text.js';
import { plural } from '../../ui/format.js';
import type { Incident } from './actions.js';
import '@xyflow/react/dist/style.css';

/** One run or, where a column would be too long to read, all of one agent's runs at that depth. */
type Group = { agent: string; depth: number; runs: string[]; writes: number };

const MAX_IN_COLUMN = 5;
const BOX = { width: 170, height: 52 };
const FLOWS = {
  down: {
    into: Position.Top,
    out: Position.Bottom,
    place: (depth: number, row: number) => ({ x: row * 190, y: depth * 110 }),
  },
  across: {
    into: Position.Left,
    out: Position.Right,
    place: (depth: number, row: number) => ({ x: depth * 340, y: row * 72 }),
  },
};
const MAX_LABEL = 24;
const FIT = { maxZoom: 1 };

const phone = matchMedia('(width < 760px)');
function subscribe(listener: () => void) {
  phone.addEventListener('change', listener);
  return () => phone.removeEventListener('change', listener);
}

/** Depth runs from left to right, or downwards on a phone. */
const useDirection = () => useSyncExternalStore(subscribe, () => (phone.matches ? 'down' : 'across'));

/** `fitView` alone fits the graph only once. */
function Refit() {
  const { fitView } = useReactFlow();
  const width = useViewportStore((state) => state.width);
  useEffect(() => void fitView(FIT), [width]);
  return null;
}

function Box({ data: { agent, depth, runs, writes } }: NodeProps<Node<Group>>) {
  const flow = FLOWS[useDirection()];
  const link =
    runs.length > 1
      ? ({ to: '/runs', search: { agent } } as const)
      : ({ to: '/runs/$id', params: { id: runs[0] ?? '' } } as const);
  return (
    <Link {...link} className={`box nopan ${depth === 0 ? 'origin' : ''}`}>
      <Handle type="target" position={flow.into} isConnectable={false} />
      <strong>{agent}</strong>
      <span className="muted">
        {plural(runs.length, 'run')} · {plural(writes, 'write')}
      </span>
      <Handle type="source" position={flow.out} isConnectable={false} />
    </Link>
  );
}

const NODE_TYPES = { box: Box };

function layOut({ runs, edges, effects }: Incident, direction: keyof typeof FLOWS) {
  const writes = Map.groupBy(effects, ({ run }) => run);
  const nodeOf = new Map<string, string>();
  const nodes = [...Map.groupBy(runs, ({ depth }) => depth)].flatMap(([depth, column]) => {
    const groups = [
      ...Map.groupBy(column, ({ id, agent }) => (column.length > MAX_IN_COLUMN ? `${depth}:${agent}` : id)),
    ];
    return groups.map(([id, members], row): Node<Group> => {
      for (const member of members) nodeOf.set(member.id, id);
      const ids = members.map((member) => member.id);
      const data = {
        agent: members[0]?.agent ?? '',
        depth,
        runs: ids,
        writes: ids.flatMap((run) => writes.get(run) ?? []).length,
      };
      return {
        id,
        type: 'box',
        data,
        ...BOX,
        position: FLOWS[direction].place(depth, row - groups.length / 2),
      };
    });
  });
  const arrows = new Map<string, Edge>();
  for (const { from, to, via, what } of edges) {
    const [source = '', target = ''] = [nodeOf.get(from), nodeOf.get(to)];
    const id = `${source} ${target}`;
    if (source === target || arrows.has(id)) continue;
    arrows.set(id, {
      id,
      source,
      target,
      label: reveal(what ?? via).slice(0, MAX_LABEL),
      markerEnd: { type: MarkerType.ArrowClosed },
    });
  }
  return { nodes, edges: [...arrows.values()] };
}

export function Graph(incident: Incident) {
  const direction = useDirection();
  const { nodes, edges } = useMemo(
    () => layOut(incident, direction),
    [incident.runs, incident.edges, incident.effects, direction],
  );
  return (
    <div className="graph">
      <ReactFlow
        key={`${direction} ${nodes.length}`}
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        fitView
        fitViewOptions={FIT}
        minZoom={0.1}
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        zoomOnScroll={false}
        preventScrolling={false}
      >
        <Refit />
        <Controls fitViewOptions={FIT} showInteractive={false} orientation="horizontal" />
      </ReactFlow>
    </div>
  );
}
