// A visit's signed report and its amendments: who, when and why, the exports, and their delivery.

import { address, api } from "../api.js";
import { $, el, fillIfChanged } from "../dom.js";
import { counted, day, dotted, eyeName, moment } from "../words.js";

let formats = [];
let deliveries = {};

export async function loadDeliveries(visit) {
  if (!visit.reports.length) return;
  ({ formats, deliveries } = await api("GET", `visits/${visit.id}/exports`, undefined, { polling: true }));
}

export function drawVersions({ reports, state }) {
  fillIfChanged($("#versions"), [reports, state, formats, deliveries], () =>
    reports.toReversed().map((report, place) => version(report, place === 0, state === "signed")));
}

function version(report, isLatest, isOnShow) {
  const title = report.version === 1 ? "Report" : `Amendment ${report.version - 1}`;
  const link = ({ name, title: format }) =>
    el("a", { class: "button", download: "", href: address(`reports/${report.uid}/${name}`) }, format);
  return el("article", { class: "stack small" },
    el("h2", {}, isLatest ? title : `${title}, since amended`),
    el("p", {}, `Signed by ${report.signer}, ${moment(report.signed_at)}`),
    report.reason && el("p", { class: "prose" }, `Reason: ${report.reason}`),
    delivery(deliveries[report.uid]),
    !(isLatest && isOnShow) && el("details", {}, el("summary", {}, "What it says"), content(report)),
    el("p", { class: "row" }, formats.map(link)));
}

function content({ record, parts }) {
  return [
    el("p", { class: "muted" }, dotted(record.patient, record.name, day(record.date))),
    parts.map(({ eye, grade, text }) =>
      el("p", { class: "prose" }, el("strong", {}, dotted(eyeName(eye), grade)), " ", text)),
  ];
}

function delivery(state) {
  if (!state) return null;
  if (state.state === "delivered") return el("p", { class: "muted" }, `Delivered to the PACS, ${moment(state.at)}`);
  if (state.state === "superseded") {
    return el("p", { class: "muted" }, "Not sent: amended to another patient.",
      state.attempts > 0 && " Part of it may have reached the PACS: check there.");
  }
  if (state.state === "waiting") return el("p", { class: "notice" }, "Waiting to be delivered to the PACS.");
  return el("p", { class: "notice danger" },
    `Not delivered after ${counted(state.attempts, "attempt")}. ${state.error ?? ""} It will be tried again.`);
}
