// What has happened to an asset: commits, checks and changes of its metadata.
import type { JSX } from "preact";
import { bytes, count } from "../../format";
import { t, word } from "../../language";
import { Action, change } from "../../parts/Actions";
import { Card, State, When } from "../../parts/Layout";
import { List } from "../../parts/List";
import { useRows } from "../../parts/States";
import { href } from "../../route";
import { type Asset, relationOf } from "./asset";

interface Instant {
  instant: string;
  action: string;
  state: string;
  records: number | null;
  bytes: number | null;
}

const TIMELINE = `SELECT timestamp AS instant, action AS action, lower(state) AS state, nullif(Total_Records_Written, -1) AS records,
  nullif(Total_Bytes_Written, -1) AS bytes FROM hudi_query_timeline($1) ORDER BY 1 DESC LIMIT 100`;

export function Timeline({ asset }: { asset: Asset }): JSX.Element {
  const asOf = (row: Instant): JSX.Element | false =>
    row.records !== null && (
      <a href={href("sql", "", { q: `SELECT * FROM ${relationOf(asset)} TIMESTAMP AS OF '${row.instant}' LIMIT 100` })}>
        {t("Query as of then")}
      </a>
    );
  return (
    <Card>
      <List
        load={useRows<Instant>(TIMELINE, [asset.asset], 3000)}
        empty={t("No commits yet")}
        columns={[
          [
            t("Instant"),
            (row) => <code>{row.instant.replace(/^(....)(..)(..)(..)(..)(..)/, "$1-$2-$3 $4:$5:$6.")}</code>,
          ],
          [t("Action"), (row) => row.action],
          [t("State"), (row) => <State of={row.state} />],
          [t("Rows written"), (row) => count(row.records), "number"],
          [t("Size"), (row) => bytes(row.bytes), "number"],
          ["", asOf, "tools"],
        ]}
      />
    </Card>
  );
}

interface Check {
  name: string;
  severity: string;
  rule: string;
  outcome: string | null;
  failures: number | null;
  time: string | null;
}

const CHECKS = `SELECT DISTINCT ON (name) name, c.severity, rule, outcome, failures, time
  FROM tarn_checks() c LEFT JOIN tarn_check_results() USING (database, table_name, name)
  WHERE database || '.' || table_name = $1 ORDER BY name, time DESC`;

export function Quality({ asset }: { asset: Asset }): JSX.Element {
  const checks = useRows<Check>(CHECKS, [asset.asset]);
  const tools = Boolean(checks.value?.length) && (
    <Action work={() => change(`CHECK TABLE ${relationOf(asset)}`)}>{t("Run now")}</Action>
  );
  return (
    <Card title={t("Checks")} tools={tools}>
      <List
        load={checks}
        empty={t("No checks")}
        hint={<code>CREATE CHECK name ON table NOT NULL (column)</code>}
        columns={[
          [t("Name"), (row) => row.name],
          [t("Rule"), (row) => <code>{row.rule}</code>, "wide"],
          [t("Kind"), (row) => word(row.severity)],
          [t("Outcome"), (row) => row.outcome && <State of={row.outcome} />],
          [t("Failing rows"), (row) => count(row.failures), "number"],
          [t("Time"), (row) => <When time={row.time} />],
        ]}
      />
    </Card>
  );
}

interface Event {
  time: string;
  event: string;
  column_name: string | null;
  detail: string | null;
  user_name: string | null;
}

export function History({ asset }: { asset: Asset }): JSX.Element {
  return (
    <Card>
      <List
        load={useRows<Event>("FROM tarn_asset_events() WHERE asset = $1 ORDER BY number DESC LIMIT 200", [asset.asset])}
        empty={t("No rows")}
        columns={[
          [t("Time"), (row) => <When time={row.time} />],
          [t("Event"), (row) => word(row.event.replaceAll("_", " "))],
          [t("Column"), (row) => row.column_name],
          [t("Detail"), (row) => row.detail, "wide"],
          [t("User"), (row) => row.user_name],
        ]}
      />
    </Card>
  );
}
