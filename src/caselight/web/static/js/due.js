// Who is due or overdue for what their last report asked, the earliest first.

import { api, here, latestOnly } from "./api.js";
import { $, button, drawPager, el, fill, valuesOf } from "./dom.js";
import "./page.js";
import { ageAndSex, counted, day, dotted, outcomeKind } from "./words.js";

const PAGE = 50;
let followUps = [];

const load = latestOnly(() => api("GET", `follow-ups?within_days=${valuesOf($("#range")).days}`), (found) => {
  followUps = found;
  draw(0);
});

function draw(page) {
  fill($("#follow-ups tbody"), followUps.slice(page * PAGE, (page + 1) * PAGE).map(row));
  drawPager($("#pager"), page, { total: followUps.length, page_size: PAGE }, draw);
  $("#empty").hidden = followUps.length > 0;
  drawCount();
}

function drawCount() {
  const overdue = followUps.filter(({ days_left: left, isClosed }) => left < 0 && !isClosed).length;
  fill($("#overdue"), `${overdue.toLocaleString("en")} overdue`).hidden = !overdue;
}

/** A row that is closed stays until the list is loaded again, so that a slip can be undone. */
function row(followUp) {
  const { visit, record, outcome, days_left: left } = followUp;
  const when = el("span");
  const toggle = button("", async () => {
    await api("PUT", `follow-ups/${visit}`, { closed: !followUp.isClosed });
    followUp.isClosed = !followUp.isClosed;
    drawState();
    drawCount();
  });
  const node = el("tr", {}, [
    [el("p", {}, day(outcome.due)), when],
    [el("a", { href: `${here}/visits/${visit}` }, dotted(record.patient, record.name)), el("p", { class: "muted small" }, ageAndSex(record))],
    [el("p", { class: `outcome ${outcomeKind(outcome)}` }, outcome.title), el("p", { class: "muted small" }, outcome.because)],
    day(record.date),
    toggle,
  ].map((cell) => el("td", {}, cell)));
  function drawState() {
    const open = left < 0 ? `${counted(-left, "day")} overdue` : left ? `in ${counted(left, "day")}` : "today";
    fill(when, followUp.isClosed ? "Closed" : open).className = `badge ${followUp.isClosed || left > 0 ? "" : left ? "danger" : "warn"}`;
    fill(toggle, followUp.isClosed ? "Reopen" : "Close").setAttribute("aria-label", `${toggle.textContent} the follow-up of ${record.patient}`);
  }
  drawState();
  return node;
}

$("#range").oninput = () => load();
addEventListener("erasure", () => {
  fill($("#follow-ups tbody"));
  load();
});
load();
