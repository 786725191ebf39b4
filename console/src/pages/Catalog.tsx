// Search and browse.
import type { JSX } from "preact";
import { login } from "../api";
import { bytes, count } from "../format";
import { t, word } from "../language";
import { AssetLink, Badge, Card, Heading, Tabs, Tags, When } from "../parts/Layout";
import { type Column, List } from "../parts/List";
import { useRows } from "../parts/States";
import { href, route, withOptions } from "../route";
import type { Asset } from "./asset/asset";
import { Sources } from "./Sources";

const PAGE = 50;
const FILTERS = [
  ["", "All"],
  ["stale", "Stale"],
  ["unused", "Unused"],
  ["unowned", "Unowned"],
] as const;

type Listed = Asset & { total: number; found_in: string };

function commonColumns(): Column<Listed>[] {
  const summary = (row: Listed): JSX.Element => (
    <>
      <AssetLink database={row.database} name={row.name} /> <Tags list={row.tags} />
      <small>{[row.comment, row.description].filter(Boolean).join(" · ")}</small>
    </>
  );
  return [
    [t("Name"), summary, "wide"],
    [t("Kind"), (row) => word(row.kind)],
    [t("Owner"), (row) => row.owner ?? "–"],
  ];
}

function Pager({ start, rows }: { start: number; rows?: Listed[] }): JSX.Element | null {
  const total = rows?.[0]?.total ?? 0;
  if (total === 0) return null;
  return (
    <p class="note row">
      {t("{0} to {1} of {2}", count(start + 1), count(Math.min(start + PAGE, total)), count(total))}
      {start > 0 && <a href={withOptions({ start: String(Math.max(start - PAGE, 0)) })}>{t("Previous")}</a>}
      {start + PAGE < total && <a href={withOptions({ start: String(start + PAGE) })}>{t("Next")}</a>}
    </p>
  );
}

function Found({ words, start }: { words: string; start: number }): JSX.Element {
  const found = useRows<Listed>(
    `SELECT *, count(*) OVER () AS total FROM tarn_search($1) ORDER BY score DESC, asset LIMIT ${PAGE} OFFSET ${start}`,
    [words],
  );
  const place = ({ found_in }: Listed): string =>
    found_in.startsWith("column ") ? `${t("column")} ${found_in.slice(7)}` : word(found_in);
  return (
    <Card>
      <List
        load={found}
        empty={t("Nothing matches {0}", words)}
        hint={t("Try fewer or shorter words.")}
        columns={[...commonColumns(), [t("Found in"), place]]}
      />
      <Pager start={start} rows={found.value} />
    </Card>
  );
}

function Browse({ start }: { start: number }): JSX.Element {
  const { database = "", only } = route.value.options;
  const filter = FILTERS.find(([name]) => name === only)?.[0] ?? "";
  const databases = useRows<{ database: string; n: number }>(
    "SELECT database, count(*) AS n FROM tarn_assets() GROUP BY 1 ORDER BY 1",
    [],
    5000,
  );
  const assets = useRows<Listed>(
    `SELECT *, count(*) OVER () AS total FROM tarn_assets() WHERE $1 IN ('', database) ${filter && `AND is_${filter}`}
     ORDER BY asset LIMIT ${PAGE} OFFSET ${start}`,
    [database],
    5000,
  );
  return (
    <div class="split">
      <nav class="side" aria-label={t("Databases")}>
        <a href={withOptions({ database: "", start: "" })} aria-current={database ? undefined : "true"}>
          {t("All databases")}
        </a>
        {databases.value?.map((row) => (
          <a
            href={withOptions({ database: row.database, start: "" })}
            aria-current={row.database === database ? "true" : undefined}
          >
            <span>{row.database}</span>
            <small>{count(row.n)}</small>
          </a>
        ))}
      </nav>
      <Card>
        <nav class="chips">
          {FILTERS.map(([name, label]) => (
            <a href={withOptions({ only: name, start: "" })} aria-current={name === filter ? "true" : undefined}>
              {t(label)}
            </a>
          ))}
        </nav>
        <List
          load={assets}
          empty={filter ? t("None is like that") : t("No tables yet")}
          hint={!filter && <a href={href("upload")}>{t("Upload a file")}</a>}
          columns={[
            ...commonColumns(),
            [t("Size"), (row) => bytes(row.bytes), "number"],
            [
              t("Changed"),
              (row) =>
                row.is_stale ? (
                  <Badge tone="warn">
                    <When time={row.changed} />
                  </Badge>
                ) : (
                  <When time={row.changed} />
                ),
            ],
          ]}
        />
        <Pager start={start} rows={assets.value} />
      </Card>
    </div>
  );
}

export function Catalog(): JSX.Element {
  const { q, tab = "assets", start } = route.value.options;
  const first = Math.max(parseInt(start ?? "") || 0, 0);
  return (
    <>
      <Heading title={t("Catalog")} about={t("Every table and view that you may see, in the lake and beyond it.")} />
      {login.value?.isAdmin && <Tabs labels={{ assets: t("Assets"), sources: t("Sources") }} chosen={tab} />}
      {tab === "sources" ? <Sources /> : q?.trim() ? <Found words={q} start={first} /> : <Browse start={first} />}
    </>
  );
}
