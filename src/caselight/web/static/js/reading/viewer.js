// The stage: a visit's images side by side, one of them alone, or one beside a comparison.

import { $, arrange, button, el } from "../dom.js";
import { paired } from "../page.js";
import { dotted } from "../words.js";
import { Marker } from "./marker.js";
import { Pane } from "./pane.js";
import { remarksOn } from "./remarks.js";
import { Spots } from "./spots.js";

const AT_ONCE = 4;
const stage = $("#stage");
const [contrast, brightness] = [$("#contrast"), $("#brightness")];
const isOn = (id) => $(id).getAttribute("aria-pressed") === "true";

/** Whether a visit's images are a sheet of thumbnails beside one picture, rather than all on the stage. */
export const hasSheet = ({ images, protocol }) => images.length > (Object.keys(protocol.organs).length ? 1 : AT_ONCE);

export class Viewer {
  /** What the active image is being compared with: `{kind, id, …}`, or null. */
  comparison = null;
  marker = new Marker();
  spots = new Spots(() => this.#draw());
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
    $("#mark").onclick = () => this.marker.toggle(this.pane);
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
    this.marker.clear();
    this.spots.clear();
    this.#panes.clear();
    [this.comparison, this.#beside] = [null, null];
    this.#resetFilter();
  }

  show(visit, activeId) {
    if (activeId !== this.#active) this.marker.clear();
    [this.#visit, this.#active] = [visit, activeId];
    this.#draw();
  }

  /** `other` has `kind`, `id`, `caption`, `note`, `isForeign` for another patient's, and any `box` to outline. */
  compare(other) {
    this.comparison = other;
    this.#beside = other && new Pane(other.kind, other.id);
    if (other) {
      this.#beside.setCaption(other.caption);
      this.#beside.overlay.outline(other.box);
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
    this.#drawFilter();
    this.#draw();
  }

  nextSpots() {
    if (isOn("#heat")) this.spots.chooseNext();
    else this.toggle("#heat");
  }

  /** Leaves a comparison, or else takes away the marked region. */
  back() {
    if (this.comparison) this.compare(null);
    else this.marker.remove();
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
    this.spots.offer(this.#visit, isOn("#heat"));
    const panes = shown.map((image) => this.#paneOf(image));
    // A region's like lies elsewhere in its picture, so the two do not move together.
    if (this.#beside && !this.comparison.box) {
      [this.pane.twin, this.#beside.twin] = [this.#beside, this.pane];
      this.#beside.setView(this.pane.view);
    }
    if (this.#beside) panes.push(this.#beside);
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
    const sighting = isOn("#heat") ? this.spots.of(image, this.#visit) : {};
    pane.twin = null;
    const remarks = remarksOn(image, this.#visit).map(({ word }) => word);
    pane.setCaption(dotted(image.label, noEye && "eye not known", ...remarks, sighting.caption));
    pane.node.classList.toggle("active", image.id === this.#active);
    pane.node.classList.toggle("amiss", noEye || remarks.length > 0);
    pane.overlay.ring(sighting.spots);
    return pane;
  }
}
