import type { ComponentChildren, JSX } from "preact";
import { Empty, type Load, Loaded } from "./States";

/** Its heading, its cell for a row, and that cell's class. */
export type Column<Row> = [string, (row: Row) => ComponentChildren, ("number" | "wide" | "tools")?];

interface Props<Row> {
  load: Load<Row[]>;
  columns: Column<Row>[];
  empty: string;
  hint?: ComponentChildren;
}

export function List<Row>({ load, columns, empty, hint }: Props<Row>): JSX.Element {
  const table = (rows: Row[]): JSX.Element => (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {columns.map(([label, , kind]) => (
              <th class={kind}>{label}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {columns.map(([, cell, kind]) => (
                <td class={kind}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
  return <Loaded load={load}>{(rows) => (rows.length > 0 ? table(rows) : <Empty title={empty}>{hint}</Empty>)}</Loaded>;
}
