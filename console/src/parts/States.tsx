// Loading, and what is shown until there is something to show.
import { CircleAlert, Inbox, Lock } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf, query, Refusal } from "../api";
import { t } from "../language";
import { Store } from "../store";

export interface Load<T> {
  value?: T;
  error?: unknown;
}

const changes = new Store(0);

/** Makes everything on the page load again. */
export const reloadAll = (): void => changes.set(changes.value + 1);

/** The last value stays while the next is on its way. With `everyMs` it repeats while the page is in sight. */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[], everyMs?: number): Load<T> {
  const [state, setState] = useState<Load<T>>({});
  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    const step = async (isFirst: boolean): Promise<void> => {
      if (isFirst || !document.hidden) {
        const next = await load().then(
          (value) => ({ value }),
          (error: unknown) => ({ error }),
        );
        if (isWanted) setState(next);
      }
      if (isWanted && everyMs) timer = setTimeout(() => void step(false), everyMs);
    };
    void step(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [...inputs, changes.use()]);
  return state;
}

export function useRows<Row>(sql: string, params: unknown[] = [], everyMs?: number): Load<Row[]> {
  return useLoad(() => query<Row>(sql, params), [sql, JSON.stringify(params)], everyMs);
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <Inbox size={28} />
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Problem({ error, children }: { error: unknown; children?: ComponentChildren }): JSX.Element {
  const isDenied = error instanceof Refusal && error.status === 403;
  return (
    <div class={isDenied ? "problem denied" : "problem"} role="alert">
      {isDenied ? <Lock size={18} /> : <CircleAlert size={18} />}
      <pre>{messageOf(error)}</pre>
      {children}
    </div>
  );
}

export function Skeleton(): JSX.Element {
  return (
    <div class="skeleton" role="status" aria-label={t("Loading")}>
      <i />
      <i />
      <i />
    </div>
  );
}

export function Loaded<T>({
  load,
  children,
}: {
  load: Load<T>;
  children: (value: T) => ComponentChildren;
}): JSX.Element {
  if (load.error) {
    return (
      <Problem error={load.error}>
        <button onClick={reloadAll}>{t("Try again")}</button>
      </Problem>
    );
  }
  return load.value === undefined ? <Skeleton /> : <>{children(load.value)}</>;
}
