// Each phrase is its own key, so the type checker finds any that lacks its Chinese.
import { chinese } from "./chinese";
import { Store } from "./store";

export type Phrase = keyof typeof chinese;

export const language = new Store<"en" | "zh-CN">(
  navigator.language.startsWith("zh") ? "zh-CN" : "en",
  "tarn.language",
);

/** `{0}` stands for the first value. */
export function t(phrase: Phrase, ...values: (string | number)[]): string {
  const text = language.value === "en" ? phrase : chinese[phrase];
  return text.replace(/\{(\d)\}/g, (_, place: string) => String(values[Number(place)]));
}

/** For a word of the server's, such as a job's state. */
export const word = (text: string): string => (Object.hasOwn(chinese, text) ? t(text as Phrase) : text);
