// Numbers and times, in the reader's language.
import { stringify } from "lossless-json";
import { language } from "./language";

const NONE = "–";
type Amount = number | null | undefined;

export const count = (value: Amount): string => value?.toLocaleString(language.value) ?? NONE;

export function bytes(value: Amount): string {
  if (value === null || value === undefined) return NONE;
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 5);
  const scaled = value / 1000 ** power;
  return `${scaled.toFixed(scaled < 10 && power > 0 ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB", "PB"][power]}`;
}

export function duration(ms: Amount): string {
  if (ms === null || ms === undefined) return NONE;
  const [value, unit] =
    ms < 1000 ? [ms, "millisecond"] : ms < 120_000 ? [ms / 1000, "second"] : [ms / 60_000, "minute"];
  return value.toLocaleString(language.value, { style: "unit", unit, maximumFractionDigits: ms < 1000 ? 0 : 1 });
}

/** SQL leaves out a zone's minutes where they are zero. */
export const toDate = (text: string): Date => new Date(text.replace(" ", "T").replace(/([+-]\d\d)$/, "$1:00"));

export function ago(time: Date): string {
  const seconds = (time.getTime() - Date.now()) / 1000;
  const units = [
    ["day", 86_400],
    ["hour", 3600],
    ["minute", 60],
  ] as const;
  const [unit, size] = units.find(([, length]) => Math.abs(seconds) >= length) ?? ["second", 1];
  return new Intl.RelativeTimeFormat(language.value, { numeric: "auto" }).format(Math.trunc(seconds / size), unit);
}

export const cellText = (value: unknown): string => (typeof value === "string" ? value : (stringify(value) ?? ""));

export const isNumeric = (type: string): boolean =>
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/.test(type);
