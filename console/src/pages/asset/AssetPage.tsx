import type { JSX } from "preact";
import { quoteText, run } from "../../api";
import { bytes, count } from "../../format";
import { t, word } from "../../language";
import { Action, Ask, change, Field, toast } from "../../parts/Actions";
import { Grid } from "../../parts/Grid";
import { Badge, Card, Figure, Heading, Tabs, Tags, When } from "../../parts/Layout";
import { LineageGraph } from "../../parts/LineageGraph";
import { Empty, Loaded, Problem, useLoad, useRows } from "../../parts/States";
import { href, route, setOptions } from "../../route";
import { type Asset, isLakeTable, relationOf } from "./asset";
import { Files } from "./Files";
import { History, Quality, Timeline } from "./Records";
import { Schema } from "./Schema";

function Sample({ asset }: { asset: Asset }): JSX.Element {
  const sample = useLoad(() => run(`FROM ${relationOf(asset)} LIMIT 100`), [asset.asset]);
  return (
    <Card>
      <Loaded load={sample}>{(result) => <Grid result={result} />}</Loaded>
    </Card>
  );
}

function Origins({ asset }: { asset: Asset }): JSX.Element {
  const { column = "" } = route.value.options;
  const columns = useRows<{ column_name: string }>("SELECT column_name FROM tarn_asset_columns($1)", [asset.asset]);
  const choice = (
    <select
      aria-label={t("Column")}
      value={column}
      onChange={(event) => setOptions({ column: event.currentTarget.value })}
    >
      <option value="">{t("Whole tables")}</option>
      {columns.value?.map(({ column_name }) => (
        <option value={column_name.toLowerCase()}>{column_name}</option>
      ))}
    </select>
  );
  return (
    <Card title={t("Lineage")} tools={choice}>
      <LineageGraph asset={asset.asset} column={column} />
    </Card>
  );
}

function Tools({ asset }: { asset: Asset }): JSX.Element {
  const name = quoteText(asset.asset);
  const fields = ["owner", "description", "tags"];
  const maintain = async (): Promise<void> => {
    await run(`MAINTAIN TABLE ${relationOf(asset)} FULL`);
    toast(t("The job is queued."));
  };
  return (
    <>
      <Ask
        label={t("Describe")}
        verb={t("Save")}
        submit={(value) =>
          change(
            `ALTER ASSET ${name} SET (${fields.map((field) => `${field} = ${quoteText(value(field))}`).join(", ")})`,
          )
        }
      >
        <Field label={t("Owner")}>
          <input name="owner" defaultValue={asset.owner ?? ""} />
        </Field>
        <Field label={t("Description")}>
          <textarea name="description" rows={4} defaultValue={asset.description ?? ""} />
        </Field>
        <Field label={t("Tags")} hint={t("With commas between them.")}>
          <input name="tags" defaultValue={asset.tags ?? ""} />
        </Field>
      </Ask>
      {asset.kind !== "view" && <Action work={() => change(`PROFILE ${name}`)}>{t("Profile")}</Action>}
      {isLakeTable(asset) && <Action work={maintain}>{t("Compact")}</Action>}
      {asset.source === "lake" && asset.kind === "table" && (
        <a class="button" href={href("upload", "", { table: `${asset.database}.${asset.name}` })}>
          {t("Add rows")}
        </a>
      )}
      <a class="button primary" href={href("sql", "", { q: `SELECT * FROM ${relationOf(asset)} LIMIT 100` })}>
        {t("Query")}
      </a>
    </>
  );
}

function Details({ asset }: { asset: Asset }): JSX.Element {
  const tabs = new Map([
    ["schema", [t("Schema"), Schema]],
    ["sample", [t("Sample"), Sample]],
    ["timeline", [t("Timeline"), Timeline]],
    ["files", [t("Files"), Files]],
    ["lineage", [t("Lineage"), Origins]],
    ["quality", [t("Quality"), Quality]],
    ["history", [t("History"), History]],
  ] as const);
  for (const tab of isLakeTable(asset) ? [] : (["timeline", "files"] as const)) tabs.delete(tab);
  const [chosen, [, Tab]] = [...tabs].find(([tab]) => tab === route.value.options.tab) ?? ["schema", ["", Schema]];
  return (
    <>
      <p class="crumbs">
        <a href={href("catalog")}>{t("Catalog")}</a> /{" "}
        <a href={href("catalog", "", { database: asset.database })}>{asset.database}</a>
        <Badge>{word(asset.kind)}</Badge>
        {asset.format && <Badge>{asset.format}</Badge>}
        <Tags list={asset.tags} />
      </p>
      <Heading title={asset.name} about={[asset.comment, asset.description].filter(Boolean).join("\n")}>
        <Tools asset={asset} />
      </Heading>
      {asset.problem && <Problem error={asset.problem} />}
      <div class="figures small">
        <Figure label={t("Owner")} value={asset.owner ?? "–"} />
        <Figure label={t("Rows, roughly")} value={count(asset.row_count)} />
        <Figure label={t("Size")} value={bytes(asset.bytes)} />
        <Figure label={t("Changed")} value={<When time={asset.changed} />} tone={asset.is_stale ? "warn" : undefined} />
        <Figure label={t("Reads in 30 days")} value={count(asset.reads)} />
      </div>
      <Tabs labels={Object.fromEntries([...tabs].map(([tab, [label]]) => [tab, label]))} chosen={chosen} />
      <Tab asset={asset} />
    </>
  );
}

export function AssetPage(): JSX.Element {
  const { item } = route.value;
  return (
    <Loaded load={useRows<Asset>("FROM tarn_assets($1)", [item], 3000)}>
      {([asset]) =>
        asset ? (
          <Details asset={asset} />
        ) : (
          <Empty title={t("{0} is not in the catalog", item)}>
            {t("A new table appears within moments. Or you may lack the right to see it.")}
          </Empty>
        )
      }
    </Loaded>
  );
}
