// The access log, newest first.

import { api, here } from "./api.js";
import { $, el, fill, valuesOf } from "./dom.js";
import "./page.js";
import { moment } from "./words.js";

async function load(before = null) {
  const entries = await api("POST", "log/search", { ...valuesOf($("#search")), before });
  if (before === null) fill($("tbody"));
  $("tbody").append(...entries.map(row));
  $("#older").hidden = entries.length < 100;
  $("#older").onclick = () => load(entries.at(-1).id);
}

function row({ at, by, action, subject }) {
  const visit = subject.match(/^visit (\d+)$/)?.[1];
  const what = visit ? el("a", { href: `${here}/visits/${visit}` }, subject) : subject;
  return el("tr", {}, [moment(at), by, action, what].map((cell) => el("td", {}, cell)));
}

$("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  load();
});
load();
