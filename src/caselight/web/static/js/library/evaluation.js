// The last evaluation, and how often doctors changed what the model gave them.

import { api } from "../api.js";
import { $, el, fill, table } from "../dom.js";
import { moment, percent } from "../words.js";
import { startJob } from "./shared.js";

const share = (changed, all) => (all ? `${changed} of ${all} (${percent(changed / all)})` : "none given");

export async function showEvaluation() {
  const [models, result] = await Promise.all([api("GET", "agreement"), api("GET", "jobs/evaluate/result")]);
  fill($("#agreement"), models.length
    ? table(["Model", "Grades changed", "Drafts changed"], models.toReversed().map((one) =>
      [`Model ${one.model}`, share(one.grades_changed, one.grades), share(one.drafts_changed, one.drafts)]))
    : el("p", { class: "muted" }, "No image that a model read has been signed yet."));
  $("#full-evaluation").hidden = !result;
  fill($("#figures"), result
    ? [el("p", { class: "muted" }, `Evaluated ${moment(result.at)}.`), el("div", { class: "columns wide" }, result.sections.map(section))]
    : el("p", { class: "empty" }, "Not evaluated yet. The evaluation holds out the patients in turn, and gives every figure an interval. It takes about as long as five trainings."));
}

const section = ({ title, text, header, rows }) => el("article", { class: "panel stack" },
  el("h3", {}, title), text && el("p", { class: "muted small" }, text), rows.length > 0 && table(header, rows));

$("#evaluate")?.addEventListener("click", () => startJob("jobs/evaluate"));
