// The server's HTTP API. The console has no rights but its user's.
import { parse } from "lossless-json";
import { t } from "./language";
import { Store } from "./store";

export interface Login {
  token: string;
  tokenId?: string;
  user: string;
  isAdmin: boolean;
}

export interface Result {
  columns: { name: string; type: string }[];
  rows: unknown[][];
  notices?: string[];
  truncated?: boolean;
  error?: { message: string };
}

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const login = new Store<Login | null>(null, "tarn.login");

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (text: string): string => `'${text.replaceAll("'", "''")}'`;
export const tableName = (database: string, name: string): string => `${quoteName(database)}.${quoteName(name)}`;
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export async function request(path: string, init: RequestInit = {}, authorization?: string): Promise<Response> {
  const headers = { Authorization: authorization ?? `Bearer ${login.value?.token}` };
  // Without `omit`, a refusal would open the browser's own password box.
  const reply = await fetch(`.${path}`, { ...init, headers, credentials: "omit" }).catch((error: unknown) => {
    throw init.signal?.aborted ? error : new Refusal(t("The server cannot be reached."), 0);
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && !authorization) login.set(null);
  const body = (await reply.json().catch(() => ({}))) as Partial<Result>;
  throw new Refusal(body.error?.message ?? reply.statusText, reply.status);
}

const post = (body: object, signal?: AbortSignal): RequestInit => ({
  method: "POST",
  body: JSON.stringify(body),
  signal,
});

/** For showing. Numbers keep all their digits. */
export async function run(sql: string, maxRows?: number, signal?: AbortSignal): Promise<Result> {
  const reply = await request("/v1/sql", post({ sql, max_rows: maxRows }, signal));
  const result = parse(await reply.text()) as Result;
  if (result.error) throw new Refusal(result.error.message, 400);
  return result;
}

export async function query<Row>(sql: string, params: unknown[] = [], authorization?: string): Promise<Row[]> {
  const reply = await request("/v1/sql?format=jsonl", post({ sql, params }), authorization);
  const lines = (await reply.text()).split("\n");
  return lines.filter((line) => line).map((line) => JSON.parse(line) as Row);
}

export function save(name: string, parts: BlobPart[]): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** It runs the query again, so it must not be able to write. */
export async function downloadCsv(sql: string): Promise<void> {
  const reply = await request("/v1/sql?format=csv&escape_formulas=true", post({ sql, read_only: true }));
  // Excel needs the mark to read UTF-8.
  save("result.csv", ["\ufeff", await reply.blob()]);
}

/** The password is exchanged for a token, and not kept. */
export async function signIn(user: string, password: string): Promise<void> {
  const basic = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)))}`;
  const [made] = /^tarn_[0-9a-f]{16}_/.test(password)
    ? []
    : await query<{ token: string; id: string }>("CREATE TOKEN EXPIRES INTERVAL 12 HOUR", [], basic);
  const token = made?.token ?? password;
  const [self] = await query<{ name: string; is_admin: boolean }>(
    "FROM tarn_users() WHERE name = current_user",
    [],
    `Bearer ${token}`,
  );
  login.set({ token, tokenId: made?.id, user: self?.name ?? user, isAdmin: self?.is_admin ?? false });
}

export async function signOut(): Promise<void> {
  const id = login.value?.tokenId;
  if (id) await run(`REVOKE TOKEN ${quoteText(id)}`).catch(() => undefined);
  login.set(null);
}
