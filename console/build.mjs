// node build.mjs FILE bundles the console, and writes it as the C++ that src/server/http/console.h declares.
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { argv } from "node:process";
import { build } from "esbuild";

const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};
const source = join(import.meta.dirname, "src");

const { outputFiles } = await build({
  entryPoints: ["main.tsx", "styles/all.css", "icon.svg"].map((name) => join(source, name)),
  entryNames: "[name]-[hash]",
  loader: { ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir: "bundle",
  write: false,
});
const files = new Map(outputFiles.map((file) => [basename(file.path), file.contents]));
let page = readFileSync(join(source, "index.html"), "utf8");
for (const name of files.keys()) page = page.replace(`{{${extname(name)}}}`, `console/${name}`);
files.set("index.html", Buffer.from(page));

const literal = (bytes) => Array.from(bytes, (byte) => `\\${byte.toString(8)}`).join("");
const entries = [...files].map(
  ([name, bytes]) => `{"${name}", "${TYPES[extname(name)]}", {"${literal(bytes)}", ${bytes.length}}}`,
);
writeFileSync(
  argv[2],
  `#include "server/http/console.h"
std::span<const tarn::server::http::ConsoleFile> tarn::server::http::console_files() {
  static const ConsoleFile kFiles[] = {${entries.join(",\n")}};
  return kFiles;
}
`,
);
