import type { JSX } from "preact";
import { quoteName, quoteText } from "../api";
import { count } from "../format";
import { t, word } from "../language";
import { Action, Ask, change, Confirm, Field } from "../parts/Actions";
import { Card, When } from "../parts/Layout";
import { List } from "../parts/List";
import { useRows } from "../parts/States";

interface Source {
  name: string;
  type: string;
  folder: string | null;
  assets: number;
  harvest: string;
  harvested: string | null;
  failure: string | null;
}

export function Sources(): JSX.Element {
  const add = (
    <Ask
      label={t("Add a folder")}
      verb={t("Create")}
      submit={(value) => change(`CREATE SOURCE ${quoteName(value("name"))} LOCATION ${quoteText(value("folder"))}`)}
    >
      <Field label={t("Name")}>
        <input name="name" required />
      </Field>
      <Field label={t("Folder")} hint={t("It is searched for Hudi tables. You need READ on that location.")}>
        <input name="folder" placeholder="s3://bucket/hudi" required />
      </Field>
    </Ask>
  );
  const tools = (row: Source): JSX.Element => (
    <>
      <Action work={() => change(`HARVEST ${quoteName(row.name)}`)}>{t("Harvest")}</Action>
      {row.folder && <Confirm label={t("Drop")} what={row.name} sql={`DROP SOURCE ${quoteName(row.name)}`} />}
    </>
  );
  return (
    <Card title={t("Sources")} tools={add}>
      <List
        load={useRows<Source>("FROM tarn_sources()")}
        empty={t("No rows")}
        columns={[
          [
            t("Name"),
            (row) => (
              <>
                {row.name}
                <small class={row.failure ? "bad" : undefined}>{row.failure ?? row.folder}</small>
              </>
            ),
            "wide",
          ],
          [t("Kind"), (row) => word(row.type)],
          [t("Assets"), (row) => count(row.assets), "number"],
          [t("Schedule"), (row) => (row.harvest === "ON DEMAND" ? "–" : <code>{row.harvest}</code>)],
          [t("Harvested"), (row) => (row.type === "lake" ? t("All the time") : <When time={row.harvested} />)],
          ["", tools, "tools"],
        ]}
      />
    </Card>
  );
}
