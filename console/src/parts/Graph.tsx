// Boxes and arrows, from left to right.
import { graphlib, layout } from "@dagrejs/dagre";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Tone } from "./Layout";

export interface Node {
  id: string;
  title: string;
  detail: string;
  link?: string;
  tone?: Tone;
  isChosen?: boolean;
}

interface Point {
  x: number;
  y: number;
}

const WIDTH = 156;
const HEIGHT = 54;

function arrange(
  nodes: Node[],
  edges: [string, string][],
): { places: Point[]; arrows: string[]; width: number; height: number } {
  // By number, as a name could be one that the library takes for its own.
  const numbers = new Map(nodes.map((node, i) => [node.id, `n${i}`]));
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: "LR", ranksep: 44, nodesep: 20, marginx: 20, marginy: 24 });
  for (const number of numbers.values()) graph.setNode(number, { width: WIDTH, height: HEIGHT });
  for (const [from, to] of edges.map((edge) => edge.map((id) => numbers.get(id)))) {
    if (from && to && from !== to) graph.setEdge(from, to, {});
  }
  layout(graph);
  const arrows = graph.edges().map((edge) => {
    const [from, to] = [graph.node(edge.v) as Point, graph.node(edge.w) as Point];
    const between = (graph.edge(edge) as { points: Point[] }).points.slice(2, -2);
    let last = { x: from.x + WIDTH / 2, y: from.y };
    let path = `M${last.x},${last.y}`;
    for (const point of [
      ...between.flatMap(({ x, y }, i) =>
        i % 2
          ? []
          : [
              { x: x - WIDTH / 2, y },
              { x: x + WIDTH / 2, y },
            ],
      ),
      { x: to.x - WIDTH / 2 - 2, y: to.y },
    ]) {
      const middle = (last.x + point.x) / 2;
      path += ` C${middle},${last.y} ${middle},${point.y} ${point.x},${point.y}`;
      last = point;
    }
    return path;
  });
  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  return { places: nodes.map((_, i) => graph.node(`n${i}`) as Point), arrows, width, height };
}

export function Graph({
  title,
  nodes,
  edges,
}: {
  title: string;
  nodes: Node[];
  edges: [string, string][];
}): JSX.Element {
  const { places, arrows, width, height } = useMemo(
    () => arrange(nodes, edges),
    [JSON.stringify([nodes.map(({ id }) => id), edges])],
  );
  return (
    <div class="graph" role="group" aria-label={title}>
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0,0 8,4 0,8z" />
          </marker>
          {arrows.map((path) => (
            <path d={path} marker-end="url(#arrow)" />
          ))}
        </svg>
        {nodes.map((node, i) => (
          <a
            href={node.link}
            class={`node ${node.tone ?? "plain"}`}
            title={node.id}
            aria-current={node.isChosen || undefined}
            style={{ left: `${places[i]?.x}px`, top: `${places[i]?.y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` }}
          >
            <strong>{node.title}</strong>
            <small>{node.detail}</small>
          </a>
        ))}
      </div>
    </div>
  );
}
