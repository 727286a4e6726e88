// Marking a region of the active image, with the mouse or the keys.

import { $, toast } from "../dom.js";

const HOW = "Drag over a region, or click on it. Or move the box with the arrows, size it with Shift and the arrows, and press Enter.";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** In fractions of the picture's width, at a zoom of 1. */
const [USUAL_SIDE, LEAST_SIDE, STEP] = [0.05, 0.008, 0.0125];

const between = (least, most, value) => Math.min(Math.max(value, least), most);

/** A box of this size that lies in the picture, as near to that centre as it can. */
function boxAround(centre, size) {
  const halves = size.map((side) => between(LEAST_SIDE, 1, side) / 2);
  const middle = centre.map((at, axis) => between(halves[axis], 1 - halves[axis], at));
  return [-1, 1].flatMap((way) => middle.map((at, axis) => Number((at + way * halves[axis]).toFixed(4))));
}

const centreOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
const sizeOf = ([left, top, right, bottom]) => [right - left, bottom - top];

export class Marker {
  /** The region that was marked, or null. */
  box = null;
  /** Called when the doctor has marked a region, or taken it away. */
  onMark = null;
  #pane = null;
  /** The box that is being placed, or null. */
  #draft = null;

  toggle(pane) {
    if (this.#draft) return this.remove();
    this.#pane = pane;
    const { x, y, width, height } = pane.opening.getBoundingClientRect();
    const centre = pane.overlay.pointAt({ clientX: x + width / 2, clientY: y + height / 2 });
    this.#setDraft(this.box ?? boxAround(centre, this.#square(USUAL_SIDE)));
    pane.opening.focus();
    toast(HOW);
  }

  remove() {
    this.clear();
    this.onMark();
  }

  clear() {
    this.box = null;
    if (this.#pane) this.#setDraft(null);
    this.#pane = null;
  }

  #setDraft(draft) {
    const [pane, { opening }] = [this.#pane, this.#pane];
    this.#draft = draft;
    pane.overlay.outline(draft ?? this.box);
    pane.onDrag = draft && ((...drag) => this.#drag(...drag));
    opening.onkeydown = draft && ((event) => this.#press(event));
    opening.classList.toggle("marking", Boolean(draft));
    for (const [name, value] of Object.entries({ tabindex: 0, role: "application", "aria-label": HOW })) {
      if (draft) opening.setAttribute(name, value);
      else opening.removeAttribute(name);
    }
    $("#mark").setAttribute("aria-pressed", Boolean(draft));
  }

  /** A width and height that look equal, and the same at any zoom. */
  #square(side) {
    const { view, overlay } = this.#pane;
    return [side / view.zoom, (side / view.zoom) * overlay.shape];
  }

  #drag(first, last, isEnd) {
    const corners = [...first, ...last].map((at) => between(0, 1, at));
    const size = sizeOf(corners).map(Math.abs);
    const isClick = this.#square(LEAST_SIDE).every((least, axis) => size[axis] < least);
    this.#setDraft(boxAround(centreOf(corners), isClick && isEnd ? this.#square(USUAL_SIDE) : size));
    if (isEnd) this.#finish();
  }

  #press(event) {
    const way = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(way || event.key === "Enter")) return;
    event.preventDefault();
    if (!way) return this.#finish();
    const stepped = (pair) => this.#square(STEP).map((step, axis) => pair[axis] + step * way[axis]);
    const [centre, size] = [centreOf(this.#draft), sizeOf(this.#draft)];
    this.#setDraft(event.shiftKey ? boxAround(centre, stepped(size)) : boxAround(stepped(centre), size));
  }

  #finish() {
    this.box = this.#draft;
    this.#setDraft(null);
    this.onMark();
  }
}
