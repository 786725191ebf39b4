// What surrounds every page.
import {
  Gauge,
  Languages,
  Layers,
  Library,
  LogOut,
  Moon,
  Network,
  Plug,
  Search,
  Share2,
  ShieldCheck,
  SquareTerminal,
  Sun,
  Upload,
  Workflow,
} from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Login, signOut } from "../api";
import { language, t } from "../language";
import { href, route, setOptions } from "../route";
import { theme } from "../theme";
import { Toasts } from "./Actions";

const SECTIONS = [
  ["", "Overview", Gauge],
  ["catalog", "Catalog", Library],
  ["sql", "SQL editor", SquareTerminal],
  ["upload", "Upload", Upload],
  ["lineage", "Lineage", Network],
  ["pipelines", "Pipelines", Workflow],
  ["views", "Views", Layers],
  ["endpoints", "Endpoints", Plug],
  ["shares", "Shares", Share2],
  ["access", "Access", ShieldCheck],
] as const;

export function Brand(): JSX.Element {
  return (
    <a class="brand" href="#/">
      <img src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href} alt="" />
      tarn
    </a>
  );
}

export function Preferences(): JSX.Element {
  const isDark = theme.value === "dark";
  const isEnglish = language.value === "en";
  const other = isDark ? t("Light theme") : t("Dark theme");
  return (
    <>
      <button class="quiet" onClick={() => language.set(isEnglish ? "zh-CN" : "en")}>
        <Languages size={16} />
        {isEnglish ? "中文" : "English"}
      </button>
      <button class="quiet" aria-label={other} title={other} onClick={() => theme.set(isDark ? "light" : "dark")}>
        {isDark ? <Sun size={16} /> : <Moon size={16} />}
      </button>
    </>
  );
}

function SearchBox(): JSX.Element {
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      const isTyping = (event.target as HTMLElement).closest("input, textarea, select, [contenteditable]");
      if (!(event.key === "/" && !isTyping) && !(event.key === "k" && (event.ctrlKey || event.metaKey))) return;
      event.preventDefault();
      box.current?.select();
      box.current?.focus();
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  const { page, options } = route.value;
  const words = page === "catalog" ? (options.q ?? "") : "";
  // Setting it while someone types would break an input method's composition.
  useEffect(() => {
    if (box.current && box.current !== document.activeElement) box.current.value = words;
  }, [words]);
  const search = (q: string): void => {
    if (route.value.page === "catalog") setOptions({ q, tab: "", start: "" });
    else location.hash = href("catalog", "", { q });
  };
  return (
    <label class="search">
      <Search size={16} />
      <input
        ref={box}
        type="search"
        aria-label={t("Search")}
        placeholder={t("Search tables, columns and descriptions")}
        onInput={(event) => search(event.currentTarget.value)}
        onKeyDown={(event) =>
          event.key === "Enter" && !event.isComposing && document.querySelector<HTMLElement>("main a.asset")?.click()
        }
      />
      <kbd>/</kbd>
    </label>
  );
}

export function Shell({ user, children }: { user: Login; children: ComponentChildren }): JSX.Element {
  const current = route.value.page === "asset" ? "catalog" : route.value.page;
  return (
    <div class="shell">
      <button class="skip" onClick={() => document.querySelector("main")?.focus()}>
        {t("Skip to the content")}
      </button>
      <nav class="sections" aria-label={t("Sections")}>
        <Brand />
        {SECTIONS.filter(([page]) => user.isAdmin || page !== "shares").map(([page, label, Icon]) => (
          <a href={href(page)} aria-current={page === current ? "page" : undefined}>
            <Icon size={17} />
            {t(label)}
          </a>
        ))}
      </nav>
      <header class="top">
        <SearchBox />
        <Preferences />
        <span class="user">{user.user}</span>
        <button class="quiet" aria-label={t("Sign out")} title={t("Sign out")} onClick={() => void signOut()}>
          <LogOut size={16} />
        </button>
      </header>
      <main tabIndex={-1}>{children}</main>
      <Toasts />
    </div>
  );
}
