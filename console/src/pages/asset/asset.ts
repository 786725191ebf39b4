// A row of tarn_assets().
import { quoteName, quoteText, tableName } from "../../api";

export interface Asset {
  asset: string;
  database: string;
  name: string;
  source: string;
  kind: string;
  format: string | null;
  comment: string | null;
  description: string | null;
  owner: string | null;
  tags: string | null;
  location: string | null;
  problem: string | null;
  profiled: string | null;
  row_count: number | null;
  bytes: number | null;
  changed: string | null;
  is_stale: boolean | null;
  reads: number;
}

export const isLakeTable = (asset: Asset): boolean => asset.source === "lake" && asset.kind !== "view";

/** As a query names it. */
export function relationOf({ source, database, name, location }: Asset): string {
  if (source === "lake") return tableName(database, name);
  if (database.startsWith("folder:")) return `hudi_query(${quoteText(location ?? "")})`;
  const dot = name.indexOf(".");
  return dot < 0
    ? tableName(database, name)
    : `${tableName(database, name.slice(0, dot))}.${quoteName(name.slice(dot + 1))}`;
}
