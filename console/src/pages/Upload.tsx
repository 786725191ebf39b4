import { FileUp } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { request } from "../api";
import { bytes, count } from "../format";
import { t } from "../language";
import { Field, Form, type Values } from "../parts/Actions";
import { Card, Figure, Heading } from "../parts/Layout";
import { useRows } from "../parts/States";
import { href, route } from "../route";

type Loaded = Record<"read" | "inserted" | "updated" | "deleted", number> & { table: string; notices: string[] };

const stemOf = (file: File): string => file.name.replace(/\..*/, "").replace(/[^\p{L}\p{N}]+/gu, "_");

export function Upload(): JSX.Element {
  const [file, setFile] = useState<File>();
  const [table, setTable] = useState(route.value.options.table ?? "");
  const [loaded, setLoaded] = useState<Loaded>();
  const tables = useRows<{ asset: string }>(
    "SELECT asset FROM tarn_assets() WHERE source = 'lake' AND kind = 'table' LIMIT 1000",
  );
  const choose = (chosen?: File): void => {
    setFile(chosen);
    setLoaded(undefined);
    if (chosen && !table) setTable(stemOf(chosen));
  };
  const send = async (value: Values): Promise<void> => {
    const format =
      /\.(csv|tsv|jsonl?|parquet|orc|xlsx)(\.gz|\.zst)?$/i.exec(file?.name ?? "")?.[1]?.toLowerCase() ?? "";
    const options = new URLSearchParams({
      op: value("op"),
      key: value("key"),
      partition_by: value("partition_by"),
      input_format: format,
    });
    setLoaded(undefined);
    const reply = await request(`/v1/tables/${encodeURIComponent(table)}/rows?${options}`, {
      method: "POST",
      body: file,
    });
    setLoaded({ ...((await reply.json()) as Loaded), table: table.includes(".") ? table : `default.${table}` });
  };
  return (
    <>
      <Heading title={t("Upload")} about={t("A file becomes one commit. If a row is bad, nothing is written.")} />
      <div class="pair">
        <Card>
          <Form verb={t("Load")} submit={send}>
            <label class="drop">
              <FileUp size={28} />
              <strong>{file ? file.name : t("Drop a file here, or choose one")}</strong>
              <small>{file ? bytes(file.size) : "CSV, TSV, JSON, Parquet, ORC, xlsx"}</small>
              <input
                type="file"
                aria-label={t("File")}
                required
                onChange={(event) => choose(event.currentTarget.files?.[0])}
              />
            </label>
            <Field label={t("Table")} hint={t("One that is missing is created.")}>
              <input list="tables" value={table} required onInput={(event) => setTable(event.currentTarget.value)} />
            </Field>
            <datalist id="tables">
              {tables.value?.map(({ asset }) => (
                <option value={asset} />
              ))}
            </datalist>
            <Field label={t("What to do")}>
              <select name="op">
                <option value="upsert">{t("Add rows, and update those with the same key")}</option>
                <option value="overwrite-table">{t("Replace all of the table's rows")}</option>
                <option value="delete">{t("Delete the rows with these keys")}</option>
              </select>
            </Field>
            <div class="pair">
              <Field label={t("Key columns")} hint={t("For a new table.")}>
                <input name="key" />
              </Field>
              <Field label={t("Partition columns")}>
                <input name="partition_by" />
              </Field>
            </div>
          </Form>
        </Card>
        {loaded && (
          <Card
            title={t("Loaded")}
            tools={<a href={href("asset", loaded.table, { tab: "sample" })}>{t("Open {0}", loaded.table)}</a>}
          >
            <div class="figures small inset">
              <Figure label={t("Read")} value={count(loaded.read)} />
              <Figure label={t("Inserted")} value={count(loaded.inserted)} tone="good" />
              <Figure label={t("Updated")} value={count(loaded.updated)} />
              <Figure label={t("Deleted")} value={count(loaded.deleted)} />
            </div>
            {loaded.notices.length > 0 && <pre class="code">{loaded.notices.join("\n")}</pre>}
          </Card>
        )}
      </div>
    </>
  );
}
