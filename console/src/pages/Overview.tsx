import type { JSX } from "preact";
import { bytes, count, duration } from "../format";
import { t, word } from "../language";
import { Chart } from "../parts/Chart";
import { AssetLink, Badge, Card, Figure, Heading, State, When } from "../parts/Layout";
import { List } from "../parts/List";
import { Empty, Loaded, useRows } from "../parts/States";
import { href } from "../route";

const EVERY_MS = 5000;

const TOTALS = `SELECT count(*) AS assets, count(problem) AS damaged, count(*) FILTER (is_stale) AS stale,
  count(*) FILTER (is_unowned) AS unowned, sum(bytes) FILTER (source = 'lake')::BIGINT AS bytes,
  sum(logs) FILTER (source = 'lake')::BIGINT AS logs FROM tarn_assets()`;

const FAILURES = `FROM (
  SELECT 'service' AS kind, database, table_name AS name, result AS detail, ended AS time, NULL AS run FROM tarn_jobs() WHERE state = 'failed'
  UNION ALL SELECT 'pipeline', NULL, pipeline, failure, coalesce(ended, created), id FROM tarn_runs() WHERE state = 'failed'
  UNION ALL SELECT 'check', database, table_name, name, time, NULL FROM tarn_check_results() WHERE outcome <> 'passed'
  UNION ALL SELECT 'view', database, view_name, failure, NULL, NULL FROM tarn_materialized_views() WHERE failure IS NOT NULL
  UNION ALL SELECT 'table', database, name, problem, NULL, NULL FROM tarn_assets() WHERE problem IS NOT NULL
) WHERE time IS NULL OR time > now() - INTERVAL 1 DAY ORDER BY time DESC NULLS FIRST LIMIT 20`;

type Totals = Record<"assets" | "damaged" | "stale" | "unowned" | "bytes" | "logs", number>;

interface Failure {
  kind: string;
  database: string | null;
  name: string;
  detail: string;
  time: string | null;
  run: string | null;
}

interface Ingestion {
  database: string;
  table_name: string;
  job: string;
  committed: string | null;
  lag_ms: number | null;
  failure: string | null;
}

interface Job {
  database: string;
  table_name: string;
  state: string;
  result: string | null;
  created: string;
}

function Sizes(): JSX.Element {
  const largest = useRows<{ name: string; bytes: number; log_bytes: number }>(
    "SELECT name, bytes, log_bytes FROM tarn_assets() WHERE source = 'lake' AND bytes > 0 ORDER BY bytes DESC LIMIT 7",
    [],
    EVERY_MS,
  );
  return (
    <Card title={t("Largest tables")}>
      <Loaded load={largest}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title={t("No tables yet")}>
              <a href={href("upload")}>{t("Upload a file")}</a>
            </Empty>
          ) : (
            <Chart
              title={t("Largest tables")}
              labels={rows.map((row) => row.name)}
              series={[
                { label: t("Base files"), data: rows.map((row) => row.bytes - row.log_bytes) },
                { label: t("Logs"), data: rows.map((row) => row.log_bytes) },
              ]}
              isStacked
              unit={bytes}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

export function Overview(): JSX.Element {
  const totals = useRows<Totals>(TOTALS, [], EVERY_MS);
  const failures = useRows<Failure>(FAILURES, [], EVERY_MS);
  const ingestions = useRows<Ingestion>(
    "FROM tarn_ingestions() ORDER BY failure IS NULL, lag_ms DESC LIMIT 20",
    [],
    EVERY_MS,
  );
  const jobs = useRows<Job>("FROM tarn_jobs() ORDER BY created DESC LIMIT 5", [], EVERY_MS);
  const isWell = failures.value?.length === 0 && ingestions.value?.every((row) => !row.failure);
  return (
    <>
      <Heading title={t("Overview")} about={t("How the lake is doing right now.")}>
        {failures.value && ingestions.value && (
          <Badge tone={isWell ? "good" : "bad"}>{isWell ? t("All is well") : t("Needs attention")}</Badge>
        )}
      </Heading>
      <Loaded load={totals}>
        {([all]) => (
          <div class="figures">
            <Figure label={t("Assets")} value={count(all?.assets)} link={href("catalog")} />
            <Figure label={t("Stored")} value={bytes(all?.bytes ?? 0)} />
            <Figure label={t("Logs to compact")} value={count(all?.logs ?? 0)} />
            <Figure
              label={t("Stale")}
              value={count(all?.stale)}
              tone={all?.stale ? "warn" : undefined}
              link={href("catalog", "", { only: "stale" })}
            />
            <Figure label={t("Unowned")} value={count(all?.unowned)} link={href("catalog", "", { only: "unowned" })} />
          </div>
        )}
      </Loaded>
      <div class="pair">
        <Sizes />
        <div class="stack">
          <Card title={t("Ingestion")}>
            <List
              load={ingestions}
              empty={t("No ingestion job has run")}
              hint={<code>tarn ingest TABLE --from URL</code>}
              columns={[
                [t("Table"), (row) => <AssetLink database={row.database} name={row.table_name} />],
                [t("Job"), (row) => row.job],
                [t("Last commit"), (row) => (row.failure ? <State of="failed" /> : <When time={row.committed} />)],
                [t("Lag"), (row) => duration(row.lag_ms), "number"],
              ]}
            />
          </Card>
          <Card title={t("Table service")}>
            <List
              load={jobs}
              empty={t("No table has needed it yet")}
              columns={[
                [t("Table"), (row) => <AssetLink database={row.database} name={row.table_name} tab="files" />],
                [
                  t("State"),
                  (row) => (
                    <span title={row.result ?? ""}>
                      <State of={row.state} />
                    </span>
                  ),
                ],
                [t("Started"), (row) => <When time={row.created} />],
              ]}
            />
          </Card>
        </div>
      </div>
      <Card title={t("Failures in the last day")}>
        <List
          load={failures}
          empty={t("Nothing has failed")}
          columns={[
            [t("Kind"), (row) => <Badge tone="bad">{word(row.kind)}</Badge>],
            [
              t("Name"),
              (row) =>
                row.database ? (
                  <AssetLink database={row.database} name={row.name} />
                ) : (
                  <a href={href("pipelines", row.name, { run: row.run ?? "" })}>{row.name}</a>
                ),
            ],
            [t("Detail"), (row) => row.detail, "wide"],
            [t("Time"), (row) => <When time={row.time} />],
          ]}
        />
      </Card>
    </>
  );
}
