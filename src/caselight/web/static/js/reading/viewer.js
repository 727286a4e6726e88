// The stage: a visit's images side by side, one of them alone, or one beside a comparison.

import { $, arrange, button, el, toast } from "../dom.js";
import { paired } from "../page.js";
import { dotted } from "../words.js";
import { Pane } from "./pane.js";
import { remarksOn } from "./remarks.js";

const AT_ONCE = 4;
const stage = $("#stage");
const [contrast, brightness] = [$("#contrast"), $("#brightness")];
const isOn = (id) => $(id).getAttribute("aria-pressed") === "true";

/** Whether a visit's images are a sheet of thumbnails beside one picture, rather than all on the stage. */
export const hasSheet = ({ images, protocol }) => images.length > (Object.keys(protocol.organs).length ? 1 : AT_ONCE);

export class Viewer {
  /** What the active image is being compared with: `{kind, id, …}`, or null. */
  comparison = null;
  #panes = new Map();
  #visit = null;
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
    [this.comparison, this.#beside] = [null, null];
    this.#resetFilter();
  }

  show(visit, activeId) {
    [this.#visit, this.#active] = [visit, activeId];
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
      const graded = this.#visit.images.some((image) => image.reading && image.grade);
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
    const { images } = this.#visit;
    const isAlone = Boolean(this.comparison) || isOn("#single");
    const shown = isAlone || hasSheet(this.#visit) ? images.filter(({ id }) => id === this.#active) : images;
    const panes = shown.map((image) => this.#paneOf(image));
    if (this.#beside) {
      [this.pane.twin, this.#beside.twin] = [this.#beside, this.pane];
      this.#beside.setView(this.pane.view);
      panes.push(this.#beside);
    }
    arrange(stage, panes.map((pane) => pane.node));
    // Each eye has a column, so of three images the one that is alone in its eye fills one.
    const alone = shown.length === 3 && (shown[0].site === shown[1].site ? 2 : 0);
    panes.forEach((pane, place) => pane.node.classList.toggle("alone", place === alone));
    stage.classList.toggle("two-rows", panes.length > 2);
    $("#stills").hidden = !hasSheet(this.#visit) || isAlone;
    $("#viewer").classList.toggle("tall", !hasSheet(this.#visit) && images.length > 2);
    stage.classList.toggle("comparing", Boolean(this.#beside));
    $("#single").hidden = images.length < 2;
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
    const remarks = remarksOn(image, this.#visit).map(({ word }) => word);
    pane.setCaption(dotted(image.label, noEye && "eye not known", ...remarks, showsHeat && `heat map of “${image.grade}”`));
    pane.node.classList.toggle("active", image.id === this.#active);
    pane.node.classList.toggle("amiss", noEye || remarks.length > 0);
    pane.showHeat(showsHeat && image.grade);
    return pane;
  }
}
