// One case: its tile, and the dialog in which it is regraded, retired and restored.

import { api, here, pictureAddress } from "../api.js";
import { $, button, el, fill, table } from "../dom.js";
import { isAdministrator, scale } from "../page.js";
import { ageAndSex, day, dotted, eyeName, gradeTag, moment } from "../words.js";
import { change } from "./shared.js";

const dialog = $("#case");
const RETIRED = { pruned: "Pruned", "by hand": "Retired by hand", withdrawn: "Withdrawn by an amendment" };

export function tile({ id, grade, record, signed }, size = "thumbnail") {
  return button([
    el("img", { loading: "lazy", alt: "", src: pictureAddress("cases", id, size) }),
    scale && gradeTag(grade),
    el("span", { class: "muted" }, dotted(`case ${id}`, record.eye, signed && "signed")),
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
  const properties = {
    Grade: scale && [gradeTag(found.grade), found.signed && ", signed"],
    State: retired ? RETIRED[retired] ?? retired : "In use",
    Patient: dotted(record.patient, record.name, ageAndSex(record)) || "Not known",
    Eye: eyeName(record.eye),
    Date: record.date && day(record.date),
    File: found.source,
    Keywords: found.keywords.join(", "),
    Report: found.report,
  };
  fill(node,
    el("div", { class: "row" }, el("h2", { id: "case-title", class: "grow" }, `Case ${id}`),
      el("button", { "data-close": true, autofocus: true }, "Close")),
    el("dl", { class: "properties" }, Object.entries(properties).map(([name, value]) =>
      value && [el("dt", {}, name), el("dd", { class: "prose" }, value)])),
    visit && el("a", { href: `${here}/visits/${visit}` }, "Open its signed report, to read or amend it"),
    isAdministrator && el("div", { class: "row" },
      scale && !found.signed && regrading(found.grade, (grade) => act("PUT", "grade", { grade })),
      button(retired ? "Restore" : "Retire", () => act("POST", retired ? "restore" : "retire")),
      retired === "pruned" && button("Retire it as wrong", () => act("POST", "retire"))),
    el("p", { class: "error", role: "alert" }),
    history.length > 0 && el("details", {}, el("summary", {}, "History"), table(["When", "Who", "Change"],
      history.map((step) => [moment(step.at), step.by, `${step.field}: ${step.old ?? "none"} → ${step.new ?? "none"}`]))));
}

function regrading(now, save) {
  const choice = el("select", { "aria-label": "New grade" }, el("option", { value: "" }, "no grade"),
    scale.grades.map((grade) => el("option", { value: grade, selected: grade === now }, grade)));
  return [choice, button("Regrade", () => save(choice.value || null))];
}
