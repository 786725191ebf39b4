import { Store } from "./store";

export const theme = new Store<"light" | "dark">(
  matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
  "tarn.theme",
);

/** For what is drawn on a canvas. */
export const color = (name: string): string => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
