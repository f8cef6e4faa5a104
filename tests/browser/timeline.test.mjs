// The "trace" report: ranks 0 and 1 on "left", 2 and 3 on "right", all in "solve" for 100 s.
// Every 10 s, rank 0 is in MPI_Recv from 1 s on, and rank 1 sends at 8 s (once, at 68.5 s) and has a
// mark at 4 s. In every 10 ms, rank 2 is in "long" for 6 and in "short" for 2, and it sends 2,000
// messages to rank 3, whose second thread is in a state with markup in its name from 20 to 40 s.
// "coarse" has only the first mix of the same, and "served" is the same from `sonde view`.
import assert from "node:assert/strict";
import { describe } from "node:test";
import { cells, pageTest, press, settle, useBrowser } from "./support.mjs";
import {
  area,
  coverage,
  details,
  drag,
  rowNames,
  search,
  spot,
  viewInAddress,
} from "./timeline-support.mjs";

const report = "trace";
const MARKUP = "<img src=x onerror=alert(2)>";
const [RED, BLUE, GREEN, STEEL, WAIT] = [
  [255, 0, 0],
  [0, 0, 255],
  [0, 255, 0],
  [79, 148, 205],
  [213, 94, 0],
];
/** A rank's row, under the stripes of the states around it. */
const body = (rank) => [(rank * 36 + 4) / 144, (rank * 36 + 34) / 144];
const span = (page) => page.locator(".position .span").textContent();
const near = (value, wanted, margin) =>
  assert.ok(Math.abs(value - wanted) <= margin, `${value} is not ${wanted}`);

describe("the timeline", () => {
  useBrowser();

  for (const report of ["trace", "served"]) {
    pageTest(`of "${report}" goes from the mix to single events`, { report }, async (page) => {
      await page.getByLabel("Show Messages").uncheck();
      near(await coverage(page, RED, [0.1, 0.9], body(2)), 0.6, 0.08);
      near(await coverage(page, BLUE, [0.1, 0.9], body(2)), 0.2, 0.08);
      await page.mouse.move(...(await spot(page, 0.5, 0.6)));
      const mix = await details(page, ".tooltip");
      assert.match(mix.title, /^The mix in/);
      near(parseFloat(mix.long), 60, 4);

      await page.waitForURL(/hide=/);
      await page.evaluate(() => (location.hash += "&t=50_50.01"));
      await page
        .locator(".position .span", { hasText: "50 s to 50.01 s" })
        .waitFor({ state: "attached" });
      assert.equal(await coverage(page, RED, [0.3, 0.65], body(2)), 1);
      await page.mouse.click(...(await spot(page, 0.8, 0.7)));
      assert.deepEqual(await details(page), {
        title: "short",
        Who: "rank 2 on right",
        Starts: "50.007 s",
        Ends: "50.009 s",
        Lasts: "2 ms",
        Inside: "solve",
      });
    });

    pageTest(
      `of "${report}" adds up an interval`,
      { report, view: "measure=12.5_77.5" },
      async (page) => {
        const tables = page.locator("#statistics table");
        await page.locator("#statistics .more").click();
        const rows = Object.fromEntries(
          (await cells(tables.nth(0))).map(([name, ...rest]) => [name, rest]),
        );
        assert.deepEqual(rows.long, ["6500", "39 s15%", "39 s15%"]);
        assert.deepEqual(rows.MPI_Recv, ["6", "53.5 s21%", "6 s2%"]);
        assert.equal(rows.Messages[0], "1306");
        assert.deepEqual((await cells(tables.nth(1)))[0], ["rank 0", "", "82%", "73%", ""]);
        assert.deepEqual(await cells(tables.nth(2)), [
          ["rank 1", "rank 0", "6", "25 kB"],
          ["rank 2", "rank 3", "1300", "10 kB"],
        ]);
      },
    );
  }

  pageTest("has MPE's colours, and hatches waiting", { report, view: "t=0_10" }, async (page) => {
    assert.equal(await coverage(page, STEEL, [0.5, 0.7], body(1)), 1);
    near(await coverage(page, WAIT, [0.5, 0.7], [8 / 144, 34 / 144]), 0.6, 0.05);
    assert.equal(await coverage(page, GREEN, [0.81, 0.83], [0.06, 0.1]), 1);
    assert.equal(await coverage(page, GREEN, [0.2, 0.7], [4 / 144, 8 / 144]), 1);
    assert.equal(await coverage(page, STEEL, [0.2, 0.7], [0, 4 / 144]), 1);
  });

  pageTest("draws messages singly, or in bundles", { report }, async (page) => {
    assert.equal(await search(page, "messages"), "Found");
    assert.deepEqual(await details(page), {
      title: "Message",
      From: "rank 2 on right",
      To: "rank 3, thread 0 on right",
      Sent: "0.5 ms",
      Received: "20 ms",
      Takes: "19.5 ms",
      Size: "8 B",
      Tag: "99",
    });
    await page.mouse.move(...(await spot(page, 0.01025 / 0.4095, 0.75)));
    assert.equal((await details(page, ".tooltip")).title, "Message");

    await press(page, "Reset");
    const between = [106 / 144, 108 / 144]; // the gap under rank 2's row
    assert.ok((await coverage(page, [26, 33, 43], [0, 1], between)) > 0);
    const [[left, y], titles] = [await spot(page, 0.5, 0.75), []];
    for (let x = left; !titles.some((it) => /^\d+ messages$/.test(it)); x += 5) {
      assert.ok(x < left + 100, titles.join());
      await page.mouse.move(x, y);
      titles.push(...(await page.locator(".tooltip h4").allTextContents()));
    }
    await page.getByLabel("Show Messages").uncheck();
    assert.equal(await coverage(page, [26, 33, 43], [0, 1], between), 0);
  });

  pageTest("zooms, pans and measures by dragging, and goes back", { report }, async (page) => {
    const whole = await span(page);
    await drag(page, 0.2, 0.4);
    const [from_s, to_s] = await viewInAddress(page);
    near(from_s, 20, 0.2);
    near(to_s, 40, 0.2);
    const zoomed = await span(page);
    await drag(page, 0.75, 0.25, "Shift");
    near((await viewInAddress(page, /t=(29|30)/))[0], 30, 0.3);
    await drag(page, 0.25, 0.75, "Control");
    near(parseFloat(await page.locator("#statistics h4").textContent()), 10, 0.2);
    await press(page, "Back");
    assert.equal(await span(page), zoomed);
    await press(page, "Back");
    assert.equal(await span(page), whole);
    await press(page, "Forward");
    assert.equal(await span(page), zoomed);
  });

  pageTest("zooms by the wheel, and keeps its view over a reload", { report }, async (page) => {
    await page.getByLabel("Show long").uncheck();
    await press(page, "Close right");
    await page.mouse.click(...(await spot(page, 0.5, 0.5)));
    await page.mouse.wheel(0, -500);
    const [from_s, to_s] = await viewInAddress(page);
    near(to_s - from_s, 25, 0.01);
    const before = await span(page);
    await page.reload();
    await settle(page);
    assert.equal(await span(page), before);
    assert.deepEqual(await rowNames(page), ["rank 0", "rank 1", "2 ranks"]);
    assert.ok(!(await page.getByLabel("Show long").isChecked()));
  });

  const view = "t=9_x&rows=999-1e9_x__NaN&y=-4&hide=7777&measure=Infinity_3";
  pageTest("puts up with a damaged address", { report, view }, async (page) => {
    assert.equal(await span(page), "0 to 1 min 40 s");
    assert.equal((await rowNames(page)).length, 4);
  });

  pageTest("can be read by keyboard alone", { report, view: "t=20_40" }, async (page) => {
    await area(page).focus();
    for (const key of ["+", "ArrowLeft", "ArrowDown", "Enter"])
      await page.keyboard.press(key, { delay: 30 });
    assert.equal(await span(page), "23 s to 33 s");
    assert.match((await details(page)).title, /MPI_Recv|late sender/);
    for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "o", "ArrowDown"])
      await page.keyboard.press(key);
    assert.deepEqual((await rowNames(page)).slice(3), ["rank 3thread 0", "thread 1"]);
    await settle(page);
    await page.keyboard.press("Enter");
    assert.equal((await details(page)).title, MARKUP);
    assert.equal(await page.locator("img").count(), 0);
    for (const key of [".", "]", "b"]) await page.keyboard.press(key);
    assert.equal(await page.locator("#statistics h4").textContent(), "5.1 s, from 23 s to 28.1 s");
    assert.equal(await span(page), "25 s to 35 s");
  });

  pageTest("searches forwards and backwards", { report }, async (page) => {
    const starts = [];
    for (const key of ["Enter", "Enter", "Enter", "Shift+Enter"]) {
      assert.equal(await search(page, "mpi_send", key), "Found");
      starts.push((await details(page)).Starts);
    }
    assert.deepEqual(starts, ["8 s", "18 s", "28 s", "18 s"]);
    assert.equal(await search(page, "step 7"), "Found");
    assert.deepEqual(await details(page), {
      title: "mark",
      Who: "rank 1 on left",
      At: "1 min 14 s",
      Payload: "step 7",
    });
    assert.equal(await search(page, "step 7"), "No later match");
    assert.equal(await search(page, "short", "Shift+Enter"), "Found");
    assert.equal((await details(page)).Starts, "1 min 13.997 s");
    await page.getByLabel("Search short").uncheck();
    assert.equal(await search(page, "short"), "No later match");
  });

  pageTest("has a legend that sorts, hides and remembers", { report }, async (page) => {
    const rows = async () => (await cells(page.locator("#legend"))).map((it) => it.slice(1, 6));
    assert.deepEqual((await rows()).slice(0, 4), [
      ["Messages", "Arrow", "2010", "", ""],
      ["solve", "State", "4", "6.667 min100%", "3.908 min59%"],
      ["MPI_Recv", "MPI call", "10", "80.5 s20%", "10 s2%"],
      ["Waiting: late sender", "Wait", "10", "70.5 s18%", "70.5 s18%"],
    ]);
    await page.locator("#legend").getByRole("button", { name: "Count" }).click();
    assert.deepEqual(
      (await rows()).slice(0, 3).map((it) => it[0]),
      ["long", "short", "Messages"],
    );

    await page.getByLabel("Show Messages").uncheck();
    await page.getByLabel("Show long").uncheck();
    assert.equal(await coverage(page, RED, [0, 1], body(2)), 0);
    assert.ok((await coverage(page, STEEL, [0, 1], body(2))) > 0.7);
    await press(page, "Show the others");
    assert.equal(await coverage(page, STEEL, [0, 1], [0, 1]), 0);

    await page.waitForURL(/hide=/);
    await press(page, "Show all");
    await page.waitForURL((url) => !url.hash);
    await page.getByLabel("Colour of long").fill("#00ff00");
    await page.getByLabel("Name of long").fill("mine");
    await page.keyboard.press("Enter");
    await page.reload();
    assert.ok((await coverage(page, GREEN, [0, 1], body(2))) > 0.3);
    assert.equal(await page.getByLabel("Name of long").inputValue(), "mine");
    await press(page, "Restore the legend");
    assert.ok((await coverage(page, RED, [0, 1], body(2))) > 0.3);
  });

  pageTest("goes from a finding to the wait that shows it", { report }, async (page) => {
    await press(page, "Messages are sent late");
    await page.locator("#selection").waitFor();
    const wait = await details(page);
    assert.deepEqual(
      [wait.title, wait.Who, wait.Starts, wait["Waits for"]],
      ["Waiting: late sender", "rank 0 on left", "1 min 1 s", "rank 1"],
    );
    assert.equal(await span(page), "38.5 s to 1 min 31 s");
    assert.match(await page.locator(".subject").textContent(), /marked: rank 1/);
    assert.equal(await page.locator(".gutter .chosen").evaluate((it) => it.offsetTop), 36);
    assert.ok((await area(page).boundingBox()).y < 400);
  });

  pageTest(
    "says when the file lacks detail",
    { report: "coarse", view: "measure=12.5_77.5" },
    async (page) => {
      assert.match(
        await page.locator("#timeline > .omissions").textContent(),
        /did not fit.*sonde view.*reached that limit/,
      );
      assert.match(await page.locator("#statistics").textContent(), /estimates/);
      const long = (await cells(page.locator("#statistics table").first())).find(
        (it) => it[0] === "long",
      );
      near(Number(long[1]), 6500, 65);
      assert.equal(await search(page, "MPI_Send"), "Found, in a mix");
    },
  );

  pageTest("says when sonde view stops answering", { report: "served" }, async (page, problems) => {
    await page.route("**/tiles/*", (route) => route.abort());
    await page.reload();
    assert.match(await page.locator(".failure").textContent(), /does not answer/);
    await page.unrouteAll();
    await press(page, "Zoom in");
    assert.ok((await coverage(page, RED, [0, 1], body(2))) > 0.3);
    assert.equal(await page.locator(".failure").count(), 0);
    for (const problem of problems.splice(0)) assert.match(problem, /ERR_FAILED/);
  });
});
