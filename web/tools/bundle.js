// Writes the script, style and content security policy of the report and of the site into the
// working directory, which also holds the node_modules to use.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const esbuild = createRequire(resolve("package.json"))("esbuild");
const notice = `/*! Includes uPlot.\n${readFileSync("node_modules/uplot/LICENSE", "utf8")}*/`;

/** Gives the policy's name for the bundle's exact text. */
function bundle(source, output, banner) {
  esbuild.buildSync({
    entryPoints: [fileURLToPath(new URL(source, import.meta.url))],
    outfile: output,
    bundle: true,
    minify: true,
    target: ["chrome90", "firefox91", "safari15"],
    alias: { uplot: "uplot" }, // an alias is looked up from the working directory
    banner,
    logLevel: "warning",
  });
  // A browser turns CR LF into LF before it hashes.
  const text = readFileSync(output, "utf8").replaceAll("\r\n", "\n");
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

function policy(name, script, ...more) {
  return [
    "default-src 'none'",
    `script-src ${bundle(script, `${name}.js`, { js: notice })}`,
    `style-src ${bundle(`../styles/${name}.css`, `${name}.css`, {})}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
    ...more,
  ].join("; ");
}

writeFileSync("policy.txt", policy("report", "../src/report.ts"));
writeFileSync(
  "site-policy.txt",
  policy("site", "../src/site/site.ts", "connect-src 'self'", "frame-ancestors 'none'"),
);
