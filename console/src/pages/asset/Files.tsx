// A table's file sizes and log backlog.
import type { JSX } from "preact";
import { bytes, count } from "../../format";
import { t } from "../../language";
import { Chart } from "../../parts/Chart";
import { Card } from "../../parts/Layout";
import { Empty, Loaded, useRows } from "../../parts/States";
import type { Asset } from "./asset";

const BOUNDS = [1, 8, 32, 64, 128].map((megabytes) => megabytes * 1e6);

const BY_SIZE = `SELECT len(list_filter([${BOUNDS.join(", ")}], bound -> bound <= base_bytes)) AS step, count(*) AS n
  FROM tarn_files($1) WHERE base_bytes > 0 GROUP BY 1`;

const BY_PARTITION = `FROM (SELECT coalesce(partition_path, '') AS path, sum(base_bytes)::BIGINT AS base, sum(log_bytes)::BIGINT AS backlog,
  sum(sum(logs)) OVER ()::BIGINT AS logs FROM tarn_files($1) GROUP BY partition_path ORDER BY backlog DESC, base DESC LIMIT 40) ORDER BY path`;

export function Files({ asset }: { asset: Asset }): JSX.Element {
  const sizes = useRows<{ step: number; n: number }>(BY_SIZE, [asset.asset], 5000);
  const partitions = useRows<{ path: string; base: number; backlog: number; logs: number }>(
    BY_PARTITION,
    [asset.asset],
    5000,
  );
  const labels = [...BOUNDS.map((bound) => `< ${bound / 1e6} MB`), t("larger")];
  return (
    <div class="pair">
      <Card
        title={t("Log backlog by partition")}
        tools={partitions.value && <small>{t("Logs: {0}", count(partitions.value[0]?.logs ?? 0))}</small>}
      >
        <Loaded load={partitions}>
          {(rows) =>
            rows.length === 0 ? (
              <Empty title={t("No files")} />
            ) : (
              <Chart
                title={t("Log backlog by partition")}
                labels={rows.map((row) => row.path.replace(/[^/]*=/g, "") || asset.name)}
                series={[
                  { label: t("Base files"), data: rows.map((row) => row.base) },
                  { label: t("Logs"), data: rows.map((row) => row.backlog) },
                ]}
                isStacked
                unit={bytes}
              />
            )
          }
        </Loaded>
      </Card>
      <Card title={t("File sizes")}>
        <Loaded load={sizes}>
          {(rows) => (
            <Chart
              title={t("File sizes")}
              labels={labels}
              series={[
                {
                  label: t("Base files"),
                  data: labels.map((_, step) => rows.find((row) => row.step === step)?.n ?? 0),
                },
              ]}
              unit={(value) => (Number.isInteger(value) ? count(value) : "")}
            />
          )}
        </Loaded>
      </Card>
    </div>
  );
}
