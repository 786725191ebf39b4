// The SQL editor, which completes the names that its user may see.
import { PostgreSQL, sql, type SQLNamespace } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Compartment, Prec } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import type { JSX, RefObject } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useRows } from "./States";

interface Table {
  database: string;
  name: string;
  columns: string[];
}

const TABLES = `SELECT database, name, columns FROM tarn_assets()
  JOIN (SELECT asset, list(column_name ORDER BY position) AS columns FROM tarn_asset_columns() GROUP BY asset) USING (asset)
  WHERE source = 'lake' ORDER BY reads DESC LIMIT 3000`;

const COLORS = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent)", fontWeight: "600" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null, tags.typeName], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

function namespaceOf(tables: Table[]): SQLNamespace {
  const databases = new Map<string, [string, string[]][]>();
  for (const { database, name, columns } of tables) {
    if (!databases.has(database)) databases.set(database, []);
    databases.get(database)?.push([name, columns]);
  }
  return Object.fromEntries([...databases].map(([database, own]) => [database, Object.fromEntries(own)]));
}

interface Props {
  view: RefObject<EditorView | null>;
  initial: string;
  onChange: (text: string) => void;
  onRun: () => void;
}

export function Editor({ view, initial, onChange, onRun }: Props): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const language = useRef(new Compartment()).current;
  const run = useRef(onRun);
  run.current = onRun;
  useEffect(() => {
    const runNow = (): boolean => {
      run.current();
      return true;
    };
    const made = new EditorView({
      doc: initial,
      parent: element.current ?? undefined,
      extensions: [
        Prec.highest(keymap.of([{ key: "Mod-Enter", run: runNow }])),
        basicSetup,
        syntaxHighlighting(COLORS),
        language.of(sql({ dialect: PostgreSQL })),
        placeholder("SELECT …"),
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of((update) => update.docChanged && onChange(update.state.doc.toString())),
      ],
    });
    view.current = made;
    made.focus();
    return () => made.destroy();
  }, []);
  const tables = useRows<Table>(TABLES).value;
  useEffect(() => {
    const options = {
      dialect: PostgreSQL,
      schema: namespaceOf(tables ?? []),
      defaultSchema: "default",
      upperCaseKeywords: true,
    };
    view.current?.dispatch({ effects: language.reconfigure(sql(options)) });
  }, [tables]);
  return <div class="editor" ref={element} />;
}
