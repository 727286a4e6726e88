// The reading page: its keys, signing, and going from one visit to the next.

import { api, here, poll } from "./api.js";
import { $, ask, el, fill, toast } from "./dom.js";
import { bindKeys, blank, endTyping, paired, scale } from "./page.js";
import { Desk } from "./reading/desk.js";
import { askRecord, confirmSigning, onRecordGiven } from "./reading/dialogs.js";
import { isEditable } from "./reading/frame.js";

/** A key that bounces must not sign the next patient's report. */
const SHORTEST_LOOK = 500;
const PAN = 0.12;
const desk = new Desk({ onGone: showAbsence });
const { viewer, strip } = desk;
const skipped = new Set();
let busy = false;

/** Signing and moving on happen one at a time. */
const alone = (action) => async () => {
  if (busy) return;
  busy = true;
  await action().finally(() => (busy = false));
};

async function openNext() {
  const visit = await api("POST", "worklist/next", { skip: [...skipped].slice(-1000) });
  if (visit) desk.open(visit);
  else location.assign(here);
}

const skip = alone(async () => {
  await desk.flush();
  skipped.add(desk.visit.id);
  await openNext();
});

const whatIsSaid = ({ record, images }) =>
  JSON.stringify([record, images.map(({ id, eye, grade, text }) => [id, eye, grade, text])]);

const sign = alone(async () => {
  if (!isEditable(desk.visit)) return;
  if (performance.now() - desk.openedAt < SHORTEST_LOOK) return toast("This visit has only just opened.");
  const seen = whatIsSaid(desk.visit);
  await desk.flush();
  while (desk.reading) await desk.reading;
  const { visit } = desk;
  if (whatIsSaid(visit) !== seen) return toast("The draft has just changed. Read it, then sign.", "warn");
  if (visit.blockers.length) return goToBlocker(visit);
  const unseen = visit.images.filter((image) => visit.state === "open" && !viewer.hasShown(image));
  const notSeen = unseen.map(({ label }) => `${label}: you have not had it on the screen.`);
  const doubts = [...visit.confirmations, ...notSeen];
  if (doubts.length && !(await confirmSigning(visit, doubts))) return;
  try {
    await api("POST", `visits/${visit.id}/sign`, { revision: visit.revision, confirmed: doubts.length > 0 });
  } catch (error) {
    if (error.status === 409) await desk.checkIn();
    throw error;
  }
  endTyping();
  await (visit.state === "open" ? openNext() : desk.checkIn());
  toast(desk.visit.id === visit.id ? "Signed." : "Signed. This is the next visit.");
});

function goToBlocker(visit) {
  toast(`Not signed. ${visit.blockers[0]}`, "warn");
  const image = visit.images.find(({ eye, text }) => (paired && !eye) || text.includes(blank));
  if (!visit.record.patient) return askRecord(visit.record);
  if (!image) return visit.state === "amending" ? $("#reason").focus() : desk.card.editor.focus();
  desk.activate(image.id);
  (paired && !image.eye ? desk.card.eye : desk.card.editor).focus();
}

const dismiss = alone(async () => {
  const what = el("p", {}, "It gets no report, and nothing is deleted. It can be put back from “Dismissed” on the worklist.");
  if ((await ask("Take this visit off the worklist?", what, { no: "Keep it", yes: "Dismiss it" })) !== "yes") return;
  await desk.act("dismiss");
  await openNext();
});

async function discard() {
  const what = el("p", {}, "Your changes are lost, and the signed report stands as it is.");
  const answer = await ask("Discard this amendment?", what, { yes: "Discard it", no: "Go on amending" });
  if (answer === "yes") await desk.act("discard-amendment");
}

function escape() {
  if (document.activeElement.matches("input, textarea, select")) $("#main").focus();
  else viewer.compare(null);
}

async function toWorklist(event) {
  event?.preventDefault();
  await desk.flush();
  location.assign(here);
}

function start() {
  const editRecord = () => isEditable(desk.visit) && askRecord(desk.visit.record);
  const amend = () => desk.visit.state === "signed" && desk.act("amend");
  const setEye = (eye) => () => paired && desk.card.onChange({ eye });
  const clicks = { sign, dismiss, discard, amend, next: skip, "edit-record": editRecord, "to-worklist": toWorklist, reopen: () => desk.act("reopen") };
  for (const [id, action] of Object.entries(clicks)) $(`#${id}`).onclick = action;
  $("#reason").oninput = ({ target }) => desk.saver.change({ reason: target.value });
  onRecordGiven(() => desk.latestRecord(), (record) => desk.act("record", record, "PUT"));
  bindKeys({
    ...Array.from({ length: 10 }, (_, digit) => () => desk.card.chooseGrade(digit)),
    Delete: () => scale && desk.card.onChange({ grade: null }),
    n: skip,
    w: toWorklist,
    p: editRecord,
    a: amend,
    e: () => desk.card.editor.focus(),
    k: () => desk.card.keywords.input.focus(),
    "Shift+r": setEye("right"),
    "Shift+l": setEye("left"),
    i: () => desk.activateNext(1),
    "Shift+i": () => desk.activateNext(-1),
    b: () => viewer.toggle("#single"),
    f: () => viewer.toggle("#red-free"),
    h: () => viewer.toggle("#heat"),
    x: () => viewer.stepContrast(0.25),
    "Shift+x": () => viewer.stepContrast(-0.25),
    z: () => viewer.reset(),
    c: () => strip.nextCase(),
    v: () => strip.nextEarlier(),
    "+": () => viewer.pane.zoomBy(1.4),
    "=": () => viewer.pane.zoomBy(1.4),
    "-": () => viewer.pane.zoomBy(1 / 1.4),
    ArrowLeft: () => viewer.pane.panBy(PAN, 0),
    ArrowRight: () => viewer.pane.panBy(-PAN, 0),
    ArrowUp: () => viewer.pane.panBy(0, PAN),
    ArrowDown: () => viewer.pane.panBy(0, -PAN),
    // Signing is on no letter, since a letter is pressed by accident when a field has lost the focus.
  }, { F2: sign, "Ctrl+Enter": sign, Escape: escape });
  addEventListener("popstate", () => location.pathname.endsWith(`/${desk.visit.id}`) || location.reload());
  addEventListener("pagehide", () => desk.saver.sendLast());
  addEventListener("beforeunload", (event) => {
    if (desk.saver.failure && !document.body.hidden) event.preventDefault();
  });
  addEventListener("erasure", () => desk.refresh());
  poll(3000, () => desk.checkIn());
}

/** Takes everything of the visit off the page. */
function showAbsence(message) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  for (const id of ["edit-record", "open-help", "state", "also-open"]) $(`#${id}`).hidden = true;
  fill($("#details"));
  fill($("#patient"), ($("#patient").title = "No visit is open"));
  fill($("#main"), el("p", { class: "absent" }, message, " ", el("a", { href: here }, "Back to the worklist")));
  $("#to-worklist").onclick = null;
  addEventListener("keydown", (event) => event.stopImmediatePropagation(), true);
}

try {
  desk.open(await api("GET", `visits/${location.pathname.split("/").at(-1)}`));
  start();
} catch (error) {
  showAbsence(error.message);
}
