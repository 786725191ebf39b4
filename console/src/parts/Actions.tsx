// Buttons and dialogs that change something, and the messages that tell how it went.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, run } from "../api";
import { t } from "../language";
import { Store } from "../store";
import { Problem, reloadAll } from "./States";

type Slot = ComponentChildren;
export type Values = (name: string) => string;

const toasts = new Store<{ text: string; hasFailed: boolean }[]>([]);

export function toast(text: string, hasFailed = false): void {
  const made = { text, hasFailed };
  toasts.set([...toasts.value.slice(-2), made]);
  setTimeout(() => toasts.set(toasts.value.filter((each) => each !== made)), hasFailed ? 10_000 : 4000);
}

export function Toasts(): JSX.Element {
  return (
    <div class="toasts" aria-live="polite">
      {toasts.use().map(({ text, hasFailed }) => (
        <p class={hasFailed ? "bad" : undefined}>{text}</p>
      ))}
    </div>
  );
}

/** Runs statements, and says what the server did. */
export async function change(sql: string): Promise<void> {
  const { notices } = await run(sql);
  toast(notices?.join("\n") || t("Done"));
}

export function Action({ work, children }: { work: () => Promise<void>; children: Slot }): JSX.Element {
  const [isBusy, setBusy] = useState(false);
  const start = async (): Promise<void> => {
    setBusy(true);
    await work().catch((error: unknown) => toast(messageOf(error), true));
    setBusy(false);
    reloadAll();
  };
  return (
    <button disabled={isBusy} aria-busy={isBusy} onClick={() => void start()}>
      {children}
    </button>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: Slot }): JSX.Element {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

interface FormProps {
  verb: string;
  submit: (values: Values) => Promise<void>;
  onCancel?: () => void;
  isDangerous?: boolean;
  children?: Slot;
}

export function Form({ verb, submit, onCancel, isDangerous, children }: FormProps): JSX.Element {
  const [state, setState] = useState<{ isBusy?: boolean; error?: unknown }>({});
  const send = async (form: HTMLFormElement): Promise<void> => {
    const data = new FormData(form);
    setState({ isBusy: true });
    try {
      await submit((name) => String(data.get(name) ?? ""));
      setState({});
      reloadAll();
    } catch (error) {
      setState({ error });
    }
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void send(event.currentTarget);
      }}
    >
      {children}
      {state.error !== undefined && <Problem error={state.error} />}
      <footer class="row">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            {t("Cancel")}
          </button>
        )}
        <button class={isDangerous ? "danger" : "primary"} disabled={state.isBusy} aria-busy={state.isBusy}>
          {verb}
        </button>
      </footer>
    </form>
  );
}

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: Slot;
}): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  useEffect(() => element.current?.showModal(), []);
  return (
    <dialog ref={element} onClose={onClose} aria-label={title}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** A button that asks, in a dialog, before it acts. */
export function Ask({
  label,
  title,
  isPrimary,
  ...form
}: { label: string; title?: string; isPrimary?: boolean } & FormProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <button class={isPrimary ? "primary" : undefined} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={title ?? label} onClose={close}>
          <Form {...form} submit={(values) => form.submit(values).then(close)} onCancel={close} />
        </Dialog>
      )}
    </>
  );
}

/** The same for one statement that takes something away. */
export function Confirm({ label, what, sql }: { label: string; what: string; sql: string }): JSX.Element {
  return (
    <Ask label={label} title={`${label} ${what}`} verb={label} isDangerous submit={() => change(sql)}>
      <pre class="code">{sql}</pre>
    </Ask>
  );
}
