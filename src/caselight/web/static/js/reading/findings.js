// A site's findings: chips for those that were ticked or are suggested, and the list to tick them in.

import { button, el, fillIfChanged } from "../dom.js";

const NEXT = { present: "absent", absent: null };
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -2, ArrowDown: 2 };
const inWords = (name, status) => (status === "absent" ? `no ${name}` : name);

export class Findings {
  #site = null;

  constructor(onTick) {
    this.onTick = onTick;
    this.chips = el("span", { class: "chips" });
    this.opener = button(["Findings ", el("kbd", {}, "T")], () => this.toggle(), { class: "quiet", "aria-expanded": "false" });
    this.list = el("div", { class: "ticks", role: "group", hidden: true, onkeydown: (event) => this.#onKey(event) });
  }

  update(site, editable) {
    this.#site = site;
    const { title, known_findings: known, findings, ticked } = site;
    const suggested = editable ? site.suggested_findings.filter((name) => !(name in findings)) : [];
    this.opener.hidden = !editable || !known.length;
    if (this.opener.hidden) this.close();
    fillIfChanged(this.chips, [ticked, suggested, editable], () => [
      Object.entries(ticked).map(([name, status]) => button(`${status === "present" ? "✓" : "✗"} ${inWords(name, status)}`,
        () => this.#tickByChip(name, null), { class: `chip ${status}`, disabled: !editable, title: editable && "Take this tick away" })),
      suggested.map((name) => button(`+ ${name}`, () => this.#tickByChip(name, "present"),
        { class: "chip suggested", "aria-label": `Tick the suggested finding ${name}` })),
    ]);
    this.list.setAttribute("aria-label", `${title}: findings`);
    const step = (name) => () => this.onTick(name, name in this.#site.findings ? NEXT[this.#site.findings[name]] : "present");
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
