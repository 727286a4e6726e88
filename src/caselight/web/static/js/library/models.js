// The models side by side, to compare a new one with the current one, and switch or go back.

import { api } from "../api.js";
import { $, ask, button, el, fill, onSubmit, table, toast } from "../dom.js";
import { isAdministrator } from "../page.js";
import { counted, moment, percent } from "../words.js";
import { change, startJob } from "./shared.js";

const ROWS = {
  Trained: ({ trained_at: at }) => moment(at),
  "Learnt from": ({ summary }) => counted(summary.cases, "case"),
  "Grading, on patients held out": ({ summary: { grading } }) => grading
    ? [el("span", { class: "figure" }, grading.validation.score.toFixed(2)), " ",
      `${grading.validation.metric}, on ${counted(grading.validation.cases, "case")}`]
    : "It gives no grades.",
  "Further scales": ({ summary }) => Object.entries(summary.other_scales ?? {}).map(([key, { validation }]) =>
    el("p", {}, `${key}: ${validation.score.toFixed(2)} ${validation.metric}, on ${counted(validation.cases, "case")}`)),
  Referral: ({ summary: { referral } }) => referral?.threshold == null
    ? method("By the grades alone", referral?.why)
    : method(`Refers ${percent(referral.sensitivity)} of those who need it, and ${percent(1 - referral.specificity)} of the rest`,
      `From a probability of ${referral.threshold.toFixed(2)}, set on ${counted(referral.sites, "held-out site")}. The evaluation gives a fairer figure.`),
  Grader: ({ summary: { grading, features } }) => grading && method(`${grading.chosen}, on ${features.grader}`, grading.why),
  Drafter: ({ summary: { drafting } }) => method(drafting.chosen, drafting.why),
  Notes: ({ summary }) => summary.notes.map((note) => el("p", { class: "small" }, note)),
};

const method = (name, why) => [el("p", {}, name), el("p", { class: "muted small" }, why)];

export async function showModels() {
  const models = (await api("GET", "models")).toReversed();
  if (!models.length) return fill($("#models-list"), el("p", { class: "empty" }, "No model has been trained yet."));
  draw(models, models.find(({ current }) => !current));
}

function draw(models, other) {
  const pair = [models.find(({ current }) => current), other].filter(Boolean);
  const rows = Object.entries(ROWS).filter(([, value]) => pair.some((model) => value(model)?.length !== 0));
  const rest = models.filter((model) => !pair.includes(model));
  fill($("#models-list"),
    el("div", { class: "columns" }, pair.map((model) => el("article", { class: "panel stack" },
      el("div", { class: "row" }, el("h2", { class: "grow" }, `Model ${model.number}`), state(model, pair[0]), deletion(model)),
      el("dl", { class: "properties" }, rows.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value(model))]))))),
    pair.length > 1 && el("p", { class: "muted small" },
      "Each figure is from the cases that the library had at that training, so a small difference may be chance."),
    rest.length > 0 && table(["Other models", "Trained", "Learnt from", "Compare"], rest.map((model) =>
      [`Model ${model.number}`, ROWS.Trained(model), ROWS["Learnt from"](model),
        button(`Compare model ${model.number}`, () => draw(models, model), { class: "link" })])));
}

function state({ current, number }, inUse) {
  if (current) return el("span", { class: "badge good" }, "In use");
  const use = async () => {
    await change("PUT", "models/current", { number });
    toast(`Model ${number} is in use. Visits that nobody has begun are read again.`);
  };
  return isAdministrator && button(`${inUse.current && number < inUse.number ? "Go back" : "Switch"} to model ${number}`, use);
}

function deletion({ current, number }) {
  const remove = async () => {
    const what = el("p", {}, "It cannot be brought back. Signed reports and cases stay as they are.");
    if ((await ask(`Delete model ${number}?`, what, { yes: "Delete it", no: "Keep it" })) !== "yes") return;
    await change("DELETE", `models/${number}`);
    toast(`Model ${number} is deleted.`);
  };
  return isAdministrator && !current && button("Delete", remove, { class: "quiet", "aria-label": `Delete model ${number}` });
}

if (isAdministrator) onSubmit($("#train"), ({ sensitivity, ...options }) =>
  startJob("jobs/train", { ...options, ...sensitivity && { sensitivity: Math.round(sensitivity * 100) / 1e4 } }));
