// The questions that the reading page asks.

import { api } from "../api.js";
import { $, ask, el, fill, onSubmit, table } from "../dom.js";
import { dotted } from "../words.js";

export const patientName = ({ patient, name }) => (patient ? dotted(patient, name) : "Unassigned");

export async function confirmSigning(visit, doubts) {
  const list = el("ul", { class: "scroll", tabindex: 0 }, doubts.map((doubt) => el("li", {}, doubt)));
  const answers = { back: "Back to the report", sign: "I have checked these: sign" };
  return (await ask(`Before you sign for ${patientName(visit.record)}`, list, answers)) === "sign";
}

/** The visit to put the doctor's changes on, or null to give them up. Escape decides nothing. */
export async function settleConflict(theirs, mine) {
  const text = (value) => el("p", { class: "prose" }, Array.isArray(value) ? value.join(", ") : value ?? "none");
  const rows = Object.entries(mine.images).flatMap(([id, changes]) => {
    const image = theirs.images.find((one) => one.id === Number(id));
    return Object.entries(changes).map(([field, value]) =>
      [`${image?.label ?? "An image that was moved away"}: ${field}`, text(image?.[field]), text(value)]);
  });
  if ("reason" in mine) rows.push(["Reason", text(theirs.reason), text(mine.reason)]);
  const unlock = { signed: "amend", dismissed: "reopen" }[theirs.state];
  const title = `${theirs.edited_by ?? "Someone"} ${unlock ? theirs.state : "changed"} this visit while you had it open`;
  const content = [
    el("p", {}, `It is the visit of ${patientName(theirs.record)}. Nothing was overwritten.`),
    table(["What", "Theirs", "Yours"], rows),
  ];

  const answers = { theirs: "Use theirs", mine: unlock === "amend" ? "Begin an amendment with mine" : "Use mine" };
  let answer = "";
  while (!answer) {
    const asked = ask(title, content, answers);
    // No answer has the focus, or someone who is still typing would choose it with a space.
    const heading = $("body > dialog:last-of-type h2");
    heading.tabIndex = -1;
    heading.focus();
    answer = await asked;
  }
  if (answer === "theirs") return null;
  return unlock ? api("POST", `visits/${theirs.id}/${unlock}`, { revision: theirs.revision }) : theirs;
}

const recordForm = $("#record form");
/** The record as the dialog was filled with it. */
let recordShown = {};

function showRecord(record, names) {
  for (const name of names) {
    if (name !== "eye") recordForm.elements[name].value = record[name] ?? "";
  }
  recordShown = record;
}

export function askRecord(record) {
  showRecord(record, Object.keys(record));
  fill($(".error", recordForm));
  $("#record").showModal();
}

export function onRecordGiven(latest, save) {
  $("#today").onclick = () => (recordForm.elements.date.value = new Date().toLocaleDateString("sv"));
  onSubmit(recordForm, async (record) => {
    const now = await latest();
    const changed = Object.keys(now).filter((name) => now[name] !== recordShown[name]);
    if (changed.length) {
      showRecord(now, changed);
      throw new Error("Not saved: these details changed while you had them open. Check them, and save again.");
    }
    await save(record);
    $("#record").close();
  });
}
