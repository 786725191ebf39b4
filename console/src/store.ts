// A value that components can follow, and that may be kept in the browser.
import { useEffect, useState } from "preact/hooks";

export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(
    public value: T,
    private readonly key?: string,
  ) {
    try {
      const kept = key && localStorage.getItem(key);
      if (kept) this.value = JSON.parse(kept) as T;
    } catch {
      // Storage may be switched off.
    }
  }

  set(value: T): void {
    this.value = value;
    try {
      if (this.key) localStorage.setItem(this.key, JSON.stringify(value));
    } catch {
      // It then lasts as long as the page.
    }
    for (const listener of this.listeners) listener();
  }

  use(): T {
    const [, setSeen] = useState(this.value);
    useEffect(() => {
      const listener = (): void => setSeen(this.value);
      listener();
      this.listeners.add(listener);
      return () => this.listeners.delete(listener);
    }, []);
    return this.value;
  }
}
