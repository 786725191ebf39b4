import type { EditorView } from "@codemirror/view";
import { Download, Link, Play, Square } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { downloadCsv, login, type Result, run } from "../api";
import { cellText, count, duration, isNumeric } from "../format";
import { t } from "../language";
import { Action, toast } from "../parts/Actions";
import { Chart } from "../parts/Chart";
import { Editor } from "../parts/Editor";
import { Grid } from "../parts/Grid";
import { Card, Heading } from "../parts/Layout";
import { Empty, Problem, Skeleton } from "../parts/States";
import { route, setOptions } from "../route";

const MAX_ROWS = 10_000;
const MAX_POINTS = 500;

// Kept only while the page lives, since a statement may hold a password.
const drafts = new Map<string | undefined, string>();

interface Outcome {
  sql: string;
  ms: number;
  result?: Result;
  error?: unknown;
}

function QuickChart({ result, kind }: { result: Result; kind: "bar" | "line" }): JSX.Element {
  const rows = result.rows.slice(0, MAX_POINTS);
  const series = result.columns
    .map(({ name, type }, i) => ({
      label: name,
      type,
      data: rows.map((row) => (row[i] === null ? null : Number(cellText(row[i])))),
    }))
    .filter(({ type }, i) => i > 0 && isNumeric(type))
    .map(({ label, data }) => ({ label, data }));
  if (series.length === 0)
    return (
      <Empty title={t("Nothing to draw")}>
        {t("A chart takes its labels from the first column, and numbers from the others.")}
      </Empty>
    );
  return (
    <>
      <Chart title={t("Chart")} kind={kind} labels={rows.map((row) => cellText(row[0]))} series={series.slice(0, 5)} />
      {result.rows.length > MAX_POINTS && <p class="note">{t("Only the first {0} are shown.", MAX_POINTS)}</p>}
    </>
  );
}

function Answer({ sql, ms, result }: Outcome & { result: Result }): JSX.Element {
  const { show } = route.value.options;
  const kind = show === "bar" || show === "line" ? show : "";
  const notices = result.notices?.join("\n");
  if (result.columns.length === 0)
    return <Card title={`${t("Done")} · ${duration(ms)}`}>{notices && <pre class="code">{notices}</pre>}</Card>;
  const tools = (
    <>
      <span class="switch">
        {(
          [
            ["", "Rows"],
            ["bar", "Bars"],
            ["line", "Lines"],
          ] as const
        ).map(([name, label]) => (
          <button aria-pressed={name === kind} onClick={() => setOptions({ show: name })}>
            {t(label)}
          </button>
        ))}
      </span>
      <Action work={() => downloadCsv(sql)}>
        <Download size={15} />
        {t("Download CSV")}
      </Action>
    </>
  );
  return (
    <Card
      title={`${t("Rows: {0}", count(result.rows.length) + (result.truncated ? "+" : ""))} · ${duration(ms)}`}
      tools={tools}
    >
      {kind ? <QuickChart result={result} kind={kind} /> : <Grid result={result} />}
      {result.truncated && (
        <p class="note">{t("Only the first {0} are shown. The download has them all.", count(MAX_ROWS))}</p>
      )}
    </Card>
  );
}

export function Sql(): JSX.Element {
  const { q } = route.value.options;
  const user = login.value?.user;
  const view = useRef<EditorView | null>(null);
  const [running, setRunning] = useState<AbortController>();
  const [outcome, setOutcome] = useState<Outcome>();
  useEffect(() => () => running?.abort(), [running]);
  // A link fills the editor, and runs nothing.
  useEffect(() => {
    const editor = view.current;
    if (q && editor && q !== editor.state.doc.toString())
      editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: q } });
  }, [q]);

  const start = async (): Promise<void> => {
    const state = view.current?.state;
    const sql = state && (state.sliceDoc(state.selection.main.from, state.selection.main.to) || state.doc.toString());
    if (running || !sql?.trim()) return;
    const control = new AbortController();
    const began = performance.now();
    setRunning(control);
    const ended = await run(sql, MAX_ROWS, control.signal).then(
      (result) => ({ result }),
      (error: unknown) => ({
        error: control.signal.aborted ? t("Cancelled. A write that had committed stays.") : error,
      }),
    );
    setOutcome({ sql, ms: performance.now() - began, ...ended });
    setRunning(undefined);
  };
  const share = async (): Promise<void> => {
    setOptions({ q: view.current?.state.doc.toString() });
    // The clipboard needs HTTPS or localhost.
    const isCopied = await navigator.clipboard?.writeText(location.href).then(
      () => true,
      () => false,
    );
    toast(isCopied ? t("The link is copied.") : t("The link is in the address bar."));
  };
  return (
    <>
      <Heading title={t("SQL editor")}>
        <button onClick={() => void share()}>
          <Link size={15} />
          {t("Copy link")}
        </button>
        <button class={running ? "danger" : "primary"} onClick={() => (running ? running.abort() : void start())}>
          {running ? <Square size={15} /> : <Play size={15} />}
          {running ? t("Cancel") : t("Run")}
        </button>
      </Heading>
      <Editor
        view={view}
        initial={q ?? drafts.get(user) ?? ""}
        onChange={(text) => drafts.set(user, text)}
        onRun={() => void start()}
      />
      {running && (
        <Card>
          <Skeleton />
        </Card>
      )}
      {!running && !outcome && (
        <Card>
          <Empty title={t("Ctrl+Enter runs the selection, or everything")}>
            {t("Ctrl+Space completes names. Each run has a session of its own.")}
          </Empty>
        </Card>
      )}
      {!running &&
        outcome &&
        (outcome.result ? <Answer {...outcome} result={outcome.result} /> : <Problem error={outcome.error} />)}
    </>
  );
}
