// The small parts that pages are made of.
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { ago, toDate } from "../format";
import { language, word } from "../language";
import { href, withOptions } from "../route";

type Slot = ComponentChildren;
export type Tone = "good" | "bad" | "warn" | "info" | "plain";

export function Heading({ title, about, children }: { title: string; about?: Slot; children?: Slot }): JSX.Element {
  useEffect(() => void (document.title = `${title} · tarn`), [title]);
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {about && <p>{about}</p>}
      </div>
      <div class="row">{children}</div>
    </header>
  );
}

export function Card({ title, tools, children }: { title?: string; tools?: Slot; children: Slot }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          <div class="row">{tools}</div>
        </header>
      )}
      {children}
    </section>
  );
}

export function Figure({
  label,
  value,
  tone,
  link,
}: {
  label: string;
  value: Slot;
  tone?: Tone;
  link?: string;
}): JSX.Element {
  return (
    <a class="figure" href={link}>
      <span>{label}</span>
      <strong class={tone}>{value}</strong>
    </a>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: Slot }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function toneOf(state: string): Tone {
  if (["done", "kept", "ok", "passed", "completed", "current"].includes(state)) return "good";
  if (["failed", "error", "denied"].includes(state)) return "bad";
  if (["running", "inflight"].includes(state)) return "info";
  return state === "stale" ? "warn" : "plain";
}

export function State({ of }: { of: string }): JSX.Element {
  return <Badge tone={toneOf(of)}>{word(of)}</Badge>;
}

export function Tags({ list }: { list: string | null }): JSX.Element {
  return (
    <>
      {list?.split(", ").map((tag) => (
        <Badge tone="info">{tag}</Badge>
      ))}
    </>
  );
}

export function When({ time }: { time: string | null }): JSX.Element {
  if (!time) return <>–</>;
  return <time title={toDate(time).toLocaleString(language.value)}>{ago(toDate(time))}</time>;
}

export function AssetLink({ database, name, tab }: { database: string; name: string; tab?: string }): JSX.Element {
  return (
    <a class="asset" href={href("asset", `${database}.${name}`, { tab })}>
      <span>{database}.</span>
      {name}
    </a>
  );
}

/** The first of `labels` is the one without an option in the address. */
export function Tabs({ labels, chosen }: { labels: Record<string, string>; chosen: string }): JSX.Element {
  return (
    <nav class="tabs">
      {Object.entries(labels).map(([tab, label], i) => (
        <a href={withOptions({ tab: i === 0 ? "" : tab })} aria-current={tab === chosen ? "page" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
