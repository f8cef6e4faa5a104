// Takes a picture of a report: the whole page, or its top --height pixels.
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { launchBrowser } from "./browser.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { width: { type: "string" }, height: { type: "string" }, dark: { type: "boolean" } },
});
if (positionals.length !== 2) {
  console.error(
    "Usage: screenshot.js REPORT.html[#VIEW] PICTURE.png [--width N] [--height N] [--dark]",
  );
  process.exit(2);
}

const browser = await launchBrowser();
try {
  const page = await browser.newPage({
    viewport: { width: Number(values.width ?? 1200), height: Number(values.height ?? 900) },
    colorScheme: values.dark ? "dark" : "light",
  });
  page.on("pageerror", (error) => {
    console.error(error);
    process.exitCode = 1;
  });
  const [path, view = ""] = positionals[0].split("#");
  await page.goto(`${pathToFileURL(path).href}#${view}`);
  await page.locator('[aria-busy="true"]').first().waitFor({ state: "detached" });
  await page.screenshot({ path: positionals[1], fullPage: !values.height });
} finally {
  await browser.close();
}
