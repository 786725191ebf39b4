// An asset's columns, with their profiles and tags.
import type { JSX } from "preact";
import { login, quoteName, quoteText } from "../../api";
import { count } from "../../format";
import { t } from "../../language";
import { Action, change } from "../../parts/Actions";
import { Badge, Card, Tags, When } from "../../parts/Layout";
import { type Column, List } from "../../parts/List";
import { useRows } from "../../parts/States";
import { type Asset, relationOf } from "./asset";

interface Row {
  column_name: string;
  type: string;
  comment: string | null;
  is_key: boolean;
  is_partition: boolean;
  tags: string | null;
  suggested_tag: string | null;
  profiled_rows: number | null;
  null_count: number | null;
  distinct_count: number | null;
  minimum: string | null;
  maximum: string | null;
}

function Name({ row }: { row: Row }): JSX.Element {
  return (
    <>
      <strong>{row.column_name}</strong> {row.is_key && <Badge tone="good">{t("key")}</Badge>}
      {row.is_partition && <Badge>{t("partition")}</Badge>}
      <small>{row.comment}</small>
    </>
  );
}

function Suggestion({ asset, row }: { asset: Asset; row: Row }): JSX.Element {
  const tag = row.suggested_tag;
  if (!tag) return <Tags list={row.tags} />;
  const canTag = login.value?.isAdmin && asset.kind !== "view" && !asset.database.startsWith("folder:");
  return (
    <span class="row suggestion">
      <Badge tone="warn">{t("looks like {0}", tag)}</Badge>
      {canTag && (
        <Action
          work={() => change(`SET TAG ${quoteText(tag)} ON ${relationOf(asset)} (${quoteName(row.column_name)})`)}
        >
          {t("Accept")}
        </Action>
      )}
    </span>
  );
}

function Filled({ row }: { row: Row }): JSX.Element {
  if (!row.profiled_rows) return <>–</>;
  const share = 1 - (row.null_count ?? 0) / row.profiled_rows;
  return (
    <>
      <meter value={share} /> {Math.floor(share * 100)}%
    </>
  );
}

export function Schema({ asset }: { asset: Asset }): JSX.Element {
  const rows = useRows<Row>("FROM tarn_asset_columns($1)", [asset.asset], 10_000);
  const profile: Column<Row>[] = [
    [t("Filled"), (row) => <Filled row={row} />],
    [t("Distinct, roughly"), (row) => count(row.distinct_count), "number"],
    [
      t("Range"),
      (row) => (
        <span class="range" title={`${row.minimum ?? ""}\n${row.maximum ?? ""}`}>
          {row.minimum === null ? "–" : `${row.minimum} … ${row.maximum}`}
        </span>
      ),
    ],
  ];
  return (
    <Card>
      <List
        load={rows}
        empty={t("No columns")}
        columns={[
          [t("Column"), (row) => <Name row={row} />, "wide"],
          [t("Type"), (row) => <code class="range">{row.type}</code>],
          [t("Tags"), (row) => <Suggestion asset={asset} row={row} />],
          ...(asset.profiled ? profile : []),
        ]}
      />
      {asset.profiled && (
        <p class="note">
          {t("Profiled")} <When time={asset.profiled} />
        </p>
      )}
    </Card>
  );
}
