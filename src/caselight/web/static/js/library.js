// The library page: its sections, and the one job that may be running.

import { api, poll } from "./api.js";
import { $, fill, fillIfChanged, toast } from "./dom.js";
import { showAdding } from "./library/adding.js";
import { showAudit } from "./library/audit.js";
import { showCases } from "./library/cases.js";
import { showEvaluation } from "./library/evaluation.js";
import { showModels } from "./library/models.js";
import { showPruning } from "./library/pruning.js";
import { loadScales } from "./library/scales.js";
import { changes, loadCounts, total } from "./library/shared.js";
import { isAdministrator } from "./page.js";
import { counted, dotted } from "./words.js";

const SECTIONS = {
  cases: showCases,
  models: showModels,
  evaluation: showEvaluation,
  audit: showAudit,
  pruning: showPruning,
  ...(isAdministrator && { add: showAdding }),
};
const JOBS = { add: "Adding cases", train: "Training", evaluate: "Evaluating", audit: "Auditing", prune: "Planning the pruning", export: "Making a starter" };
let wasRunning = false;

async function showSection() {
  const asked = location.hash.slice(1);
  const name = Object.hasOwn(SECTIONS, asked) ? asked : "cases";
  for (const link of $("#sections").children) link.ariaCurrent = link.hash === `#${name}` ? "true" : null;
  for (const section of document.querySelectorAll("[data-section]")) section.hidden = section.dataset.section !== name;
  const [counts] = await Promise.all([loadCounts(), loadScales()]);
  const retired = total(counts.filter((count) => count.retired));
  fill($("#totals"), dotted(`${counted(total(counts) - retired, "case")} in use`, retired && `${retired} retired`));
  await SECTIONS[name](counts);
}

async function watchJob() {
  const job = await api("GET", "job", undefined, { polling: true });
  const isRunning = job?.state === "running";
  drawJob(job, isRunning);
  const hasEnded = wasRunning && !isRunning;
  wasRunning = isRunning;
  if (hasEnded && job?.state === "done") toast("Finished.");
  if (hasEnded) await showSection();
}

function drawJob(job, isRunning) {
  const [bar, progress] = [$("#job"), $("#job progress")];
  bar.hidden = !isRunning && job?.state !== "failed";
  if (bar.hidden) return;
  bar.classList.toggle("danger", !isRunning);
  const text = isRunning ? `${JOBS[job.kind]}: ${job.task.toLowerCase()}` : `${JOBS[job.kind]} failed. ${job.error}`;
  fillIfChanged($("[role=status]", bar), text, () => text);
  fill($("#job-steps"), isRunning && job.total > 0 && `${job.done} of ${job.total}`);
  progress.hidden = !isRunning;
  if (job.total) Object.assign(progress, { max: job.total, value: job.done });
  else progress.removeAttribute("value");
  if (isAdministrator) $("#cancel-job").hidden = !isRunning;
}

$("#cancel-job")?.addEventListener("click", () => api("DELETE", "job").then(watchJob));
changes.addEventListener("library", showSection);
changes.addEventListener("job", () => {
  wasRunning = true;
  watchJob();
});
addEventListener("hashchange", showSection);
addEventListener("erasure", () => {
  for (const node of document.querySelectorAll("#case, #findings, #figures, #added")) fill(node);
  showSection();
});
showSection();
watchJob();
poll(1000, watchJob);
