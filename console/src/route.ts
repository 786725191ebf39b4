// All that a page shows is in its address, so that links can be shared.
import { Store } from "./store";

export interface Route {
  page: string;
  item: string;
  options: Record<string, string | undefined>;
}

function read(): Route {
  const [path = "", search = ""] = location.hash.replace(/^#\/?/, "").split("?");
  const [page = "", item = ""] = path.split("/");
  const options = Object.fromEntries(new URLSearchParams(search));
  try {
    return { page, item: decodeURIComponent(item), options };
  } catch {
    return { page, item, options };
  }
}

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

export function href(page: string, item = "", options: Route["options"] = {}): string {
  const given = Object.entries(options).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const search = new URLSearchParams(given).toString();
  return `#/${page}${item && `/${encodeURIComponent(item)}`}${search && `?${search}`}`;
}

export function withOptions(options: Route["options"]): string {
  return href(route.value.page, route.value.item, { ...route.value.options, ...options });
}

/** Without a step in the browser's history. */
export function setOptions(options: Route["options"]): void {
  history.replaceState(null, "", withOptions(options));
  route.set(read());
}
