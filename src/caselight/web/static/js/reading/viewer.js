// The stage: a visit's images side by side, one of them alone, or one beside a comparison.

import { $, arrange, button, el, toast } from "../dom.js";
import { paired } from "../page.js";
import { dotted } from "../words.js";
import { Pane } from "./pane.js";

const AT_ONCE = 4;
const stage = $("#stage");
const [contrast, brightness] = [$("#contrast"), $("#brightness")];
const isOn = (id) => $(id).getAttribute("aria-pressed") === "true";

export class Viewer {
  /** What the active image is being compared with: `{kind, id, …}`, or null. */
  comparison = null;
  #panes = new Map();
  #images = [];
  #active = null;
  #beside = null;

  constructor({ onActivate, onCompare }) {
    Object.assign(this, { onActivate, onCompare });
    for (const id of ["#single", "#red-free", "#heat"]) $(id).onclick = () => this.toggle(id);
    contrast.oninput = brightness.oninput = () => this.#drawFilter();
    $("#zoom-in").onclick = () => this.pane.zoomBy(1.4);
    $("#zoom-out").onclick = () => this.pane.zoomBy(1 / 1.4);
    $("#reset").onclick = () => this.reset();
  }

  get pane() {
    return this.#panes.get(this.#active);
  }

  hasShown(image) {
    return this.#panes.get(image.id)?.isLoaded ?? false;
  }

  /** Nothing of the last patient stays on the stage, and the next is seen unfiltered. */
  clear() {
    this.#panes.clear();
    [this.comparison, this.#beside, this.#images] = [null, null, []];
    this.#resetFilter();
  }

  show(images, activeId) {
    [this.#images, this.#active] = [images, activeId];
    this.#draw();
  }

  /** `other` has `kind`, `id`, `caption`, `note`, and `isForeign` for another patient's. */
  compare(other) {
    this.comparison = other;
    this.#beside = other && new Pane(other.kind, other.id);
    if (other) {
      this.#beside.setCaption(other.caption);
      this.#beside.node.classList.toggle("foreign", other.isForeign);
      const note = el("div", { class: "note small", tabindex: 0, role: "note" }, other.note);
      const close = button("✕", () => this.compare(null), { class: "close", "aria-label": "Close the comparison" });
      this.#beside.caption.before(close, note);
    }
    this.#draw();
    this.onCompare();
  }

  toggle(id) {
    $(id).setAttribute("aria-pressed", !isOn(id));
    if (id === "#heat" && isOn(id)) {
      const graded = this.#images.some((image) => image.reading && image.grade);
      toast(graded ? "The heat map shows where the model sees the grade. It does not mark lesions."
        : "A heat map needs a model and a grade.");
    }
    this.#drawFilter();
    this.#draw();
  }

  stepContrast(step) {
    contrast.value = contrast.valueAsNumber + step;
    this.#drawFilter();
  }

  reset() {
    this.#panes.forEach((pane) => pane.reset());
    this.#resetFilter();
    this.#draw();
  }

  #resetFilter() {
    contrast.value = brightness.value = 1;
    for (const id of ["#red-free", "#heat"]) $(id).setAttribute("aria-pressed", false);
    this.#drawFilter();
  }

  #drawFilter() {
    const redFree = isOn("#red-free") ? "url(#green-channel)" : "";
    // Brightness comes first, since contrast turns about mid-grey and a fundus is mostly darker.
    stage.style.setProperty("--filter", `${redFree} brightness(${brightness.value}) contrast(${contrast.value})`);
  }

  #draw() {
    const place = this.#images.findIndex((image) => image.id === this.#active);
    const count = this.comparison || isOn("#single") ? 1 : AT_ONCE;
    const first = place - (place % count);
    const panes = this.#images.slice(first, first + count).map((image) => this.#paneOf(image));
    if (this.#beside) {
      [this.pane.twin, this.#beside.twin] = [this.#beside, this.pane];
      this.#beside.setView(this.pane.view);
      panes.push(this.#beside);
    }
    arrange(stage, panes.map((pane) => pane.node));
    stage.style.setProperty("--across", Math.min(panes.length, 2));
    stage.classList.toggle("comparing", Boolean(this.#beside));
    $("#single").hidden = this.#images.length < 2;
  }

  #paneOf(image) {
    if (!this.#panes.has(image.id)) {
      const pane = new Pane("images", image.id);
      pane.node.addEventListener("pointerdown", () => this.onActivate(image.id));
      this.#panes.set(image.id, pane);
    }
    const pane = this.#panes.get(image.id);
    const noEye = paired && !image.eye;
    const showsHeat = isOn("#heat") && image.reading && image.grade;
    pane.twin = null;
    pane.setCaption(dotted(image.label, noEye && "eye not known", showsHeat && `heat map of “${image.grade}”`));
    pane.node.classList.toggle("active", image.id === this.#active);
    pane.node.classList.toggle("no-eye", noEye);
    pane.showHeat(showsHeat && image.grade);
    return pane;
  }
}
