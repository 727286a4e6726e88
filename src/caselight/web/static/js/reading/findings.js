// A site's findings: chips for those that were ticked or are suggested, and the list to tick them in.

import { button, el, fillIfChanged } from "../dom.js";
import { chanceText } from "../words.js";
import { statusMark } from "./chips.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -2, ArrowDown: 2 };
const BEFORE = { present: "", absent: "no ", suspected: "suspected ", history: "history of " };

/** Only a tick can be taken away. What a keyword denies can only be ticked as present. */
function nextStatus(name, { findings, ticked }) {
  if (findings[name] === "present") return "absent";
  return ticked[name] === "absent" ? null : "present";
}

export class Findings {
  #site = null;

  constructor(onTick) {
    this.onTick = onTick;
    this.chips = el("span", { class: "chips" });
    this.suggestions = el("span", { class: "chips" });
    this.opener = button(["Findings ", el("kbd", {}, "T")], () => this.toggle(), { class: "quiet", "aria-expanded": "false" });
    this.list = el("div", { class: "ticks", role: "group", hidden: true, onkeydown: (event) => this.#onKey(event) });
  }

  update(site, editable) {
    this.#site = site;
    const { title, known_findings: known, findings, ticked } = site;
    const suggested = editable ? site.suggested_findings.filter((name) => !(name in findings)) : [];
    this.opener.hidden = !editable || !known.length;
    if (this.opener.hidden) this.close();
    fillIfChanged(this.chips, [ticked, editable], () => Object.entries(ticked).map(([name, status]) => button(
      [statusMark(status), BEFORE[status], name, editable && el("span", { class: "muted" }, " ✕")], () => this.#tickByChip(name, null), {
        class: `chip ${status}`, disabled: !editable, title: editable && "Take this tick away",
        "aria-label": editable && `Untick ${BEFORE[status]}${name}`,
      })));
    const chances = site.prediction.finding_probabilities;
    fillIfChanged(this.suggestions, [suggested, chances], () => suggested.map((name) => button(
      [`add ${name}`, name in chances && el("span", { class: "muted" }, ` ${chanceText(chances[name])}`)], () => this.#tickByChip(name, "present"),
      { class: "chip suggested", "aria-label": `Add ${name}, a suggested finding` })));
    this.list.setAttribute("aria-label", `${title}: findings`);
    const step = (name) => () => this.onTick(name, nextStatus(name, this.#site));
    fillIfChanged(this.list, known, () => known.map((name) => button(name, step(name), { value: name, title: name })));
    for (const node of this.list.children) {
      node.className = findings[node.value] ?? "";
      node.setAttribute("aria-label", `${node.value}: ${findings[node.value] ?? "not stated"}`);
    }
    if (this.list.contains(document.activeElement)) this.list.scrollIntoView({ block: "nearest" });
  }

  toggle() {
    if (this.opener.hidden || !this.list.hidden) return this.close();
    this.list.hidden = false;
    this.opener.setAttribute("aria-expanded", "true");
    this.list.scrollIntoView({ block: "nearest" });
    this.list.firstChild.focus();
  }

  close() {
    if (this.list.contains(document.activeElement)) document.querySelector("#main").focus();
    this.list.hidden = true;
    this.opener.setAttribute("aria-expanded", "false");
  }

  /** The chip is about to go, and must not take the focus with it. */
  #tickByChip(name, status) {
    this.opener.focus();
    this.onTick(name, status);
  }

  #onKey(event) {
    const all = [...this.list.children];
    if (event.key === "Escape") this.close();
    else if (event.key in STEPS) all[all.indexOf(event.target) + STEPS[event.key]]?.focus();
    else return;
    event.preventDefault();
  }
}
