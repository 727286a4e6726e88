// Working through the audit's findings. One that is settled leaves the list.

import { api } from "../api.js";
import { $, button, el, fill } from "../dom.js";
import { isAdministrator } from "../page.js";
import { counted, moment } from "../words.js";
import { tile } from "./case.js";
import { change, startJob } from "./shared.js";

const KINDS = { damaged: "Damaged image", shared_id: "One id, perhaps two people", same_person: "Perhaps one person", duplicate: "Duplicate", near_duplicate: "Near duplicate", doubtful_grade: "Doubtful grade", outlier: "Unlike the others" };

export async function showAudit() {
  const open = await api("GET", "findings");
  const hadFocus = $("#findings").contains(document.activeElement);
  fill($("#audit-state"), open
    ? `${open.total ? counted(open.total, "finding") : "Nothing"} left from the audit of ${moment(open.at)}.`
    : "The audit looks for doubtful identities and grades, duplicates, and pictures that are unlike the others. It changes nothing by itself.");
  fill($("#findings"), open?.first.map(finding),
    open?.total > open?.first.length && el("p", { class: "muted" }, "More follow as these are settled."));
  if (hadFocus) $("#findings .tile")?.focus({ preventScroll: true });
}

function finding({ key, kind, message, suggested_grade: grade, scale, cases }) {
  const suspects = ["shared_id", "same_person"].includes(kind) ? [] : cases;
  const act = (text, ...call) => button(text, () => change(...call));
  const actions = el("div", { class: "row" },
    grade && !cases[0].signed && act(`Regrade case ${cases[0].id} as ${grade}${scale ? ` for ${scale}` : ""}`, "PUT", `cases/${cases[0].id}/grade`, { grade, ...scale && { scale } }),
    suspects.filter(({ retired }) => !retired).map(({ id }) => act(`Retire case ${id}`, "POST", `cases/${id}/retire`)),
    act("It is right as it is", "POST", "findings/accept", { key }));
  return el("article", { class: "panel finding" },
    el("div", { class: "tiles" }, cases.slice(0, 6).map((one) => tile(one))),
    el("div", { class: "stack" }, el("h2", {}, KINDS[kind]), el("p", { class: "prose" }, message), isAdministrator && actions));
}

$("#run-audit")?.addEventListener("click", () => startJob("jobs/audit"));
