import type { JSX } from "preact";
import { tableName } from "../api";
import { duration } from "../format";
import { t, word } from "../language";
import { Action, change } from "../parts/Actions";
import { AssetLink, Card, Heading, State, When } from "../parts/Layout";
import { List } from "../parts/List";
import { useRows } from "../parts/States";

interface View {
  database: string;
  view_name: string;
  is_stale: boolean | null;
  method: string | null;
  reason: string | null;
  refreshed: string | null;
  duration_ms: number | null;
  refresh: string;
  failure: string | null;
  query: string | null;
}

function Summary({ view }: { view: View }): JSX.Element {
  return (
    <>
      <AssetLink database={view.database} name={view.view_name} />
      {view.failure && <small class="bad">{view.failure}</small>}
      {view.query && (
        <details>
          <summary>SQL</summary>
          <pre class="code">{view.query}</pre>
        </details>
      )}
    </>
  );
}

const stateOf = (view: View): string =>
  view.failure ? "failed" : view.is_stale === null ? "unknown" : view.is_stale ? "stale" : "current";

export function Views(): JSX.Element {
  return (
    <>
      <Heading title={t("Materialized views")} about={t("Queries use a view by themselves while it is current.")} />
      <Card>
        <List
          load={useRows<View>("FROM tarn_materialized_views()", [], 3000)}
          empty={t("No materialized views yet")}
          hint={<code>CREATE MATERIALIZED VIEW name AS SELECT …</code>}
          columns={[
            [t("Name"), (row) => <Summary view={row} />, "wide"],
            [t("State"), (row) => <State of={stateOf(row)} />],
            [t("Refreshed"), (row) => <When time={row.refreshed} />],
            [t("Method"), (row) => <span title={row.reason ?? ""}>{word(row.method ?? "–")}</span>],
            [t("Took"), (row) => duration(row.duration_ms), "number"],
            [t("Schedule"), (row) => <code>{row.refresh}</code>],
            [
              "",
              (row) => (
                <Action work={() => change(`REFRESH MATERIALIZED VIEW ${tableName(row.database, row.view_name)}`)}>
                  {t("Refresh")}
                </Action>
              ),
              "tools",
            ],
          ]}
        />
      </Card>
    </>
  );
}
