// One picture that can be zoomed and panned, with its caption.

import { pictureAddress } from "../api.js";
import { el, fill, toast } from "../dom.js";
import { fitTo, litPart } from "./fit.js";
import { Overlay } from "./overlay.js";

const SCREEN_SIDE = 1280;
const MOST_ZOOM = 32;

export class Pane {
  /** `x` and `y` are the shift of the picture's centre, in fractions of the pane. */
  view = { zoom: 1, x: 0, y: 0 };
  /** A pane that zooms and pans along with this one. */
  twin = null;
  /** While it is set, dragging calls it with two points of the picture and whether that is the end. */
  onDrag = null;
  isLoaded = false;
  #isFull = false;
  #lit = null;
  #fit = { zoom: 1, x: 0, y: 0 };

  constructor(kind, id) {
    Object.assign(this, { kind, id });
    this.picture = el("img", { class: "picture", alt: "", src: pictureAddress(kind, id, "screen") });
    this.overlay = new Overlay(this.picture);
    this.frame = el("div", { class: "frame" }, this.picture, this.overlay.node);
    this.caption = el("figcaption");
    this.opening = el("div", { class: "opening" }, this.frame);
    this.node = el("figure", { class: "pane" }, this.opening, this.caption);
    new ResizeObserver(() => this.#refit()).observe(this.opening);
    this.picture.onload = () => {
      this.isLoaded = true;
      this.#lit ??= litPart(this.picture);
      this.#refit();
      const { naturalWidth: width, naturalHeight: height } = this.picture;
      const isStretched = this.opening.clientHeight * this.#fit.zoom * devicePixelRatio > height;
      if (Math.max(width, height) < SCREEN_SIDE || isStretched) this.#loadFull();
    };
    this.picture.onerror = () => toast("An image could not be shown. Reload the page.", "danger");
    this.#followPointer();
  }

  setCaption(text) {
    fill(this.caption, (this.picture.alt = text));
  }

  /** Zoom about a point, given in fractions of the pane from its centre. */
  zoomBy(factor, aboutX = 0, aboutY = 0) {
    const { zoom, x, y } = this.view;
    const change = Math.min(Math.max(zoom * factor, 1 / this.#fit.zoom), MOST_ZOOM) / zoom;
    this.#move(zoom * change, aboutX + (x - aboutX) * change, aboutY + (y - aboutY) * change);
  }

  panBy(x, y) {
    this.#move(this.view.zoom, this.view.x + x, this.view.y + y);
  }

  reset() {
    this.#move(1, 0, 0);
  }

  setView(view) {
    this.view = view;
    const shift = ({ x, y }) => `translate(${x * 100}%, ${y * 100}%)`;
    this.frame.style.transform = `${shift(view)} scale(${view.zoom}) scale(${this.#fit.zoom}) ${shift(this.#fit)}`;
    this.frame.style.setProperty("--zoom", view.zoom * this.#fit.zoom);
    if (view.zoom > 1) this.#loadFull();
  }

  #refit() {
    if (!this.#lit || !this.opening.clientHeight || !this.picture.naturalHeight) return;
    this.#fit = fitTo(this.opening, this.picture, this.#lit);
    this.setView(this.view);
  }

  #move(zoom, x, y) {
    const whole = zoom * this.#fit.zoom;
    const reach = Math.max(whole - 1, 0) / 2 + Math.hypot(this.#fit.x, this.#fit.y) * whole;
    const within = (shift) => Math.min(Math.max(shift, -reach), reach);
    this.setView({ zoom, x: within(x), y: within(y) });
    this.twin?.setView(this.view);
  }

  /** The browser keeps the reduced picture on show until the lossless one has come. */
  #loadFull() {
    if (this.#isFull) return;
    this.#isFull = true;
    this.picture.src = pictureAddress(this.kind, this.id, "full");
  }

  #followPointer() {
    const node = this.opening;
    const place = ({ clientX, clientY }) => {
      const box = node.getBoundingClientRect();
      return [(clientX - box.x) / box.width - 0.5, (clientY - box.y) / box.height - 0.5];
    };
    let last, first;
    node.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), ...place(event));
    }, { passive: false });
    node.ondblclick = (event) => (this.view.zoom > 1 ? this.reset() : this.zoomBy(3, ...place(event)));
    node.onpointerdown = (event) => {
      if (event.button !== 0) return;
      node.setPointerCapture(event.pointerId);
      [last, first] = [place(event), this.overlay.pointAt(event)];
    };
    node.onpointermove = (event) => {
      if (!node.hasPointerCapture(event.pointerId)) return;
      if (this.onDrag) return this.onDrag(first, this.overlay.pointAt(event), false);
      const now = place(event);
      this.panBy(now[0] - last[0], now[1] - last[1]);
      last = now;
    };
    node.onpointerup = (event) => {
      if (node.hasPointerCapture(event.pointerId)) this.onDrag?.(first, this.overlay.pointAt(event), true);
    };
  }
}
