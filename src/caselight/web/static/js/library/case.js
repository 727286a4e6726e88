// One case: its tile, and the dialog in which it is regraded, retired and restored.

import { api, here, pictureAddress } from "../api.js";
import { $, button, el, fill, table } from "../dom.js";
import { isAdministrator } from "../page.js";
import { ageAndSex, capital, day, dotted, eyeName, gradeTag, keywordsText, moment } from "../words.js";
import { appliesTo, gradeOf, scales } from "./scales.js";
import { change } from "./shared.js";

const dialog = $("#case");
const RETIRED = { pruned: "Pruned", "by hand": "Retired by hand", withdrawn: "Withdrawn by an amendment", ungradable: "Signed as ungradable" };

export function tile(found, size = "thumbnail", scale = scales[0]) {
  const { id, record, organ, signed } = found;
  return button([
    el("img", { loading: "lazy", alt: "", src: pictureAddress("cases", id, size) }),
    scale && gradeTag(gradeOf(found, scale), scale),
    el("span", { class: "muted" }, dotted(`case ${id}`, record.eye, organ, signed && "signed")),
  ], () => openCase(id), { class: "tile", "data-case": id });
}

export async function openCase(id) {
  const details = el("div", { class: "stack" });
  drawDetails(details, await api("GET", `cases/${id}`));
  fill(dialog, el("div", { class: "columns" },
    el("img", { src: pictureAddress("cases", id, "screen"), alt: `The image of case ${id}` }), details));
  dialog.showModal();
  dialog.onclose = () => $(`[data-case="${id}"]`)?.focus();
}

function drawDetails(node, { case: found, history, visit }) {
  const { id, record, retired } = found;
  const act = async (method, action, body) => {
    try {
      drawDetails(node, await change(method, `cases/${id}/${action}`, body));
      $("[data-close]", node).focus();
    } catch (error) {
      fill($(".error", node), error.message);
    }
  };
  const grades = scales.filter((scale) => gradeOf(found, scale) || appliesTo(found, scale)).map((scale) => [
    capital(scale.key),
    el("div", { class: "row" },
      el("span", { class: "grow" }, gradeTag(gradeOf(found, scale), scale), found.signed && ", signed"),
      isAdministrator && !found.signed && regrading(found, scale, (grade) => act("PUT", "grade", { grade, scale: scale.key }))),
  ]);
  const properties = {
    State: retired ? RETIRED[retired] ?? retired : "In use",
    Patient: dotted(record.patient, record.name, ageAndSex(record)) || "Not known",
    Eye: eyeName(record.eye),
    Organ: found.organ && capital(found.organ),
    Series: found.series && "Graded together with other images, so this one alone may not show the grade",
    Date: record.date && day(record.date),
    File: found.source,
    Keywords: keywordsText(found.keywords),
    Report: found.report,
  };
  fill(node,
    el("div", { class: "row" }, el("h2", { id: "case-title", class: "grow" }, `Case ${id}`),
      el("button", { "data-close": true, autofocus: true }, "Close")),
    listed([...grades, ...Object.entries(properties)]),
    Object.keys(found.details).length > 0 && [el("h3", {}, "Details from its table"), listed(Object.entries(found.details))],
    visit && el("a", { href: `${here}/visits/${visit}` }, "Open its signed report, to read or amend it"),
    isAdministrator && el("div", { class: "row" },
      button(retired ? "Restore" : "Retire", () => act("POST", retired ? "restore" : "retire")),
      retired === "pruned" && button("Retire it as wrong", () => act("POST", "retire"))),
    el("p", { class: "error", role: "alert" }),
    history.length > 0 && el("details", {}, el("summary", {}, "History"), table(["When", "Who", "Change"],
      history.flatMap((step) => changesIn(step).map((text) => [moment(step.at), step.by, text])))));
}

const listed = (pairs) => el("dl", { class: "properties" },
  pairs.map(([name, value]) => value && [el("dt", {}, name), el("dd", { class: "prose" }, value)]));

/** Further grades and details are stored together, but each is told on a line of its own. */
function changesIn({ field, old: before, new: after }) {
  if (!["other_grades", "details"].includes(field)) return [`${field}: ${before ?? "blank"} → ${after ?? "blank"}`];
  return Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name])
    .map((name) => `${name}: ${before[name] ?? "blank"} → ${after[name] ?? "blank"}`);
}

function regrading(found, scale, save) {
  const ofScale = scales.length > 1 ? ` for ${scale.key}` : "";
  const choice = el("select", { "aria-label": `New grade${ofScale}` }, el("option", { value: "" }, "no grade"),
    scale.grades.map((grade) => el("option", { value: grade, selected: grade === gradeOf(found, scale) }, grade)));
  return [choice, button("Regrade", () => save(choice.value || null), { "aria-label": `Regrade${ofScale}` })];
}
