import type { JSX } from "preact";
import { t } from "../language";
import { href } from "../route";
import { Graph, type Node } from "./Graph";
import { Empty, Loaded, useRows } from "./States";

interface Edge {
  source: string;
  source_column: string | null;
  target: string;
  target_column: string | null;
}

const MAX_EDGES = 300;

function queryFor(asset?: string, column?: string): [string, string[]] {
  const select = "SELECT DISTINCT source, source_column, target, target_column FROM";
  const rest = `WHERE role = '${column ? "value" : "table"}' ORDER BY ALL LIMIT ${MAX_EDGES}`;
  if (!asset) return [`${select} tarn_lineage() ${rest}`, []];
  const given = column ? "$1, $2" : "$1";
  return [
    `${select} (FROM tarn_upstream(${given}) UNION ALL FROM tarn_downstream(${given})) ${rest}`,
    column ? [asset, column] : [asset],
  ];
}

function toNode(name: string, column: string | null, chosen?: string): Node {
  const isOutside = name.includes("://");
  const cut = isOutside ? name.lastIndexOf("/") : name.indexOf(".");
  const [place, own] = [name.slice(0, isOutside ? name.indexOf(":") : cut), name.slice(cut + 1)];
  return {
    id: column ? `${name} · ${column}` : name,
    title: column ?? own,
    detail: column ? name : place,
    link: isOutside ? undefined : href("asset", name, { tab: "lineage", column: column ?? "" }),
    tone: isOutside ? "plain" : "info",
    isChosen: name === chosen,
  };
}

/** Of one asset, of one of its columns, or of the whole lake. */
export function LineageGraph({ asset, column }: { asset?: string; column?: string }): JSX.Element {
  const draw = (edges: Edge[]): JSX.Element => {
    if (edges.length === 0)
      return <Empty title={t("No lineage yet")}>{t("Loads, views and statements that write a table leave it.")}</Empty>;
    const pairs = edges.map(
      (edge) =>
        [toNode(edge.source, edge.source_column, asset), toNode(edge.target, edge.target_column, asset)] as const,
    );
    const nodes = new Map(pairs.flat().map((node) => [node.id, node]));
    return (
      <>
        <Graph title={t("Lineage")} nodes={[...nodes.values()]} edges={pairs.map(([from, to]) => [from.id, to.id])} />
        {edges.length === MAX_EDGES && <p class="note">{t("Only the first {0} are shown.", MAX_EDGES)}</p>}
      </>
    );
  };
  return <Loaded load={useRows<Edge>(...queryFor(asset, column))}>{draw}</Loaded>;
}
