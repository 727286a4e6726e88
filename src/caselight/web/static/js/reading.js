// The reading page: its keys, signing, and going from one visit to the next.

import { api, here, poll } from "./api.js";
import { $, ask, el, fill, toast } from "./dom.js";
import { bindKeys, blank, endTyping, paired } from "./page.js";
import { Desk } from "./reading/desk.js";
import { askRecord, confirmSigning, onRecordGiven } from "./reading/dialogs.js";
import { isEditable } from "./reading/frame.js";

/** A key that bounces must not sign the next patient's report. */
const SHORTEST_LOOK = 500;
const PAN = 0.12;
const desk = new Desk({ onGone: showAbsence });
const { viewer, stills, strip } = desk;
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

const whatIsSaid = ({ record, sites, impression, outcome, override }) => JSON.stringify([
  record, impression, (override ?? outcome)?.action, (override ?? outcome)?.within_days,
  sites.map(({ name, images, gradable, grades, text }) => [name, images, gradable, Object.values(grades).map(({ grade }) => grade), text]),
]);

const sign = alone(async () => {
  if (!isEditable(desk.visit)) return;
  if (performance.now() - desk.openedAt < SHORTEST_LOOK) return toast("This visit has only just opened.");
  const seen = whatIsSaid(desk.visit);
  await desk.flush();
  while (desk.reading) await desk.reading;
  const { visit } = desk;
  if (whatIsSaid(visit) !== seen) return toast("The draft has just changed. Read it, then sign.", "warn");
  if (visit.blockers.length) return goToBlocker(visit);
  const unseen = visit.images.filter((image) => visit.state === "open" && !desk.hasShown(image));
  const notSeen = unseen.length ? [`You have not had on the screen: ${unseen.map(({ label }) => label).join("; ")}.`] : [];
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
  if (!visit.record.patient) return askRecord(visit.record);
  const image = visit.images.find(({ eye }) => paired && !eye);
  const site = visit.sites.find(({ text }) => text.includes(blank));
  if (image) desk.activate(image.id);
  else if (site) desk.activateSite(site.name);
  const needsReason = visit.state === "amending" && !visit.reason?.trim();
  const elsewhere = (visit.impression.includes(blank) && $("#impression")) || desk.conclusion.unfinished || (needsReason && $("#reason"));
  (image ? $("#image-site") : (!site && elsewhere) || desk.card.editor).focus();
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

async function reopenFollowUp() {
  await api("PUT", `follow-ups/${desk.visit.id}`, { closed: false });
  await desk.refresh();
}

function escape() {
  if (document.activeElement.matches("input, textarea, select, [data-field] *")) $("#main").focus();
  else viewer.back();
}

async function toWorklist(event) {
  event?.preventDefault();
  await desk.flush();
  location.assign(here);
}

function start() {
  const editRecord = () => isEditable(desk.visit) && askRecord(desk.visit.record);
  const amend = () => desk.visit.state === "signed" && desk.act("amend");
  const focus = (id) => () => $(id).focus();
  const clicks = { sign, dismiss, discard, amend, next: skip, "edit-record": editRecord, "to-worklist": toWorklist, reopen: () => desk.act("reopen"), "reopen-follow-up": reopenFollowUp };
  for (const [id, action] of Object.entries(clicks)) $(`#${id}`).onclick = action;
  $("#reason").oninput = ({ target }) => desk.saver.change({ reason: target.value });
  onRecordGiven(() => desk.latestRecord(), (record) => desk.act("record", record, "PUT"));
  bindKeys({
    ...Array.from({ length: 10 }, (_, digit) => () => desk.card.rows[0]?.chooseByDigit(digit)),
    Delete: () => desk.card.rows[0]?.onGrade(null),
    m: () => desk.card.rows[1]?.chooseNext(),
    "Shift+m": () => desk.card.rows[2]?.chooseNext(),
    y: () => desk.card.accept(),
    u: () => desk.card.toggleUngradable(),
    o: () => desk.card.toggleNormal(),
    "Shift+o": () => desk.cards.filter((card) => card.isUnremarkable).forEach((card) => card.callNormal()),
    t: () => desk.card.findings.toggle(),
    s: () => desk.activateNextSite(1),
    "Shift+s": () => desk.activateNextSite(-1),
    d: focus("#action"),
    "Shift+e": focus("#impression"),
    n: skip,
    w: toWorklist,
    p: editRecord,
    a: amend,
    e: () => desk.card.editor.focus(),
    k: () => desk.card.keywords.input.focus(),
    "Shift+r": () => stills.setSite("right"),
    "Shift+l": () => stills.setSite("left"),
    g: () => stills.nextOrgan(),
    "Shift+g": () => stills.nextOrganFromHere(),
    "Shift+p": () => stills.togglePrinted(),
    i: () => desk.activateNext(1),
    "Shift+i": () => desk.activateNext(-1),
    b: () => viewer.toggle("#single"),
    f: () => viewer.toggle("#red-free"),
    h: () => viewer.toggle("#heat"),
    "Shift+h": () => viewer.nextSpots(),
    r: () => viewer.marker.toggle(viewer.pane),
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
