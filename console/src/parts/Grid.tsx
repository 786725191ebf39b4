// A query's rows. Only those in sight are drawn.
import { isLosslessNumber } from "lossless-json";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Result } from "../api";
import { cellText, isNumeric } from "../format";
import { t } from "../language";
import { Empty } from "./States";

const ROW_PIXELS = 30;
const DRAWN_ROWS = 80;

function compare(a: unknown, b: unknown): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (isLosslessNumber(a) && isLosslessNumber(b) && Number(a.value) !== Number(b.value))
    return Number(a.value) - Number(b.value);
  return cellText(a).localeCompare(cellText(b));
}

export function Grid({ result }: { result: Result }): JSX.Element {
  const [order, setOrder] = useState<{ column: number; sign: number }>();
  const [first, setFirst] = useState(0);
  const rows = useMemo(
    () =>
      order ? result.rows.toSorted((a, b) => order.sign * compare(a[order.column], b[order.column])) : result.rows,
    [result, order],
  );
  const kinds = result.columns.map(({ type }) => (isNumeric(type) ? "number" : undefined));
  const follow = (top: number): void => setFirst(Math.max(Math.floor(top / ROW_PIXELS / 10) * 10 - 20, 0));
  return (
    <div class="grid" tabIndex={0} onScroll={(event) => follow(event.currentTarget.scrollTop)}>
      <table>
        <thead>
          <tr>
            <th />
            {result.columns.map(({ name, type }, column) => (
              <th
                class={kinds[column]}
                aria-sort={order?.column !== column ? undefined : order.sign > 0 ? "ascending" : "descending"}
              >
                <button onClick={() => setOrder({ column, sign: order?.column === column ? -order.sign : 1 })}>
                  {name}
                  <small>{type}</small>
                </button>
              </th>
            ))}
            <th class="rest" />
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: `${first * ROW_PIXELS}px` }} />
          {rows.slice(first, first + DRAWN_ROWS).map((row, i) => (
            <tr style={{ height: `${ROW_PIXELS}px` }}>
              <th>{first + i + 1}</th>
              {row.map((value, column) => (
                <td class={kinds[column]} title={cellText(value)}>
                  {value === null ? <em>NULL</em> : cellText(value)}
                </td>
              ))}
              <td class="rest" />
            </tr>
          ))}
          <tr style={{ height: `${Math.max(rows.length - first - DRAWN_ROWS, 0) * ROW_PIXELS}px` }} />
        </tbody>
      </table>
      {rows.length === 0 && <Empty title={t("No rows")} />}
    </div>
  );
}
