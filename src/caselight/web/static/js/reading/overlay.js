// Rings and outlines over a picture. Places are fractions of the picture; a box is [left, top, right, bottom].

import { fill } from "../dom.js";

/** How many times a region's size a close-up shows. */
const CLOSE_UP = 2.5;

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const rectangle = ([left, top, right, bottom], width, height) => svg("rect", {
  class: "region", x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height,
});

export class Overlay {
  node = svg("svg", { class: "overlay", "aria-hidden": true });
  #spots = [];
  #box = null;

  constructor(picture) {
    this.picture = picture;
    picture.addEventListener("load", () => this.#draw());
  }

  /** The picture's width over its height. */
  get shape() {
    return this.picture.naturalWidth / this.picture.naturalHeight || 1;
  }

  ring(spots = []) {
    this.#spots = spots;
    this.#draw();
  }

  outline(box) {
    this.#box = box;
    this.#draw();
  }

  /** The place in the picture under a point of the window, whatever the zoom. */
  pointAt({ clientX, clientY }) {
    const { x, y, width, height } = this.node.getBoundingClientRect();
    const across = Math.min(width, height * this.shape);
    return [(clientX - x - width / 2) / across + 0.5, ((clientY - y - height / 2) * this.shape) / across + 0.5];
  }

  #draw() {
    const { naturalWidth: width, naturalHeight: height } = this.picture;
    if (!width) return;
    this.node.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const rings = this.#spots.map(({ x, y, radius }) => svg("circle", { class: "ring", cx: x * width, cy: y * height, r: radius * width }));
    fill(this.node, rings, this.#box && rectangle(this.#box, width, height));
  }
}

/** A region of a picture, outlined, with a little of what lies round it. */
export function closeUp(href, box) {
  const node = svg("svg", { "aria-hidden": true });
  const picture = Object.assign(new Image(), { src: href });
  picture.onload = () => {
    const { naturalWidth: width, naturalHeight: height } = picture;
    const [left, top, right, bottom] = box;
    const side = Math.min(CLOSE_UP * Math.max((right - left) * width, (bottom - top) * height), Math.max(width, height));
    node.setAttribute("viewBox", [((left + right) * width - side) / 2, ((top + bottom) * height - side) / 2, side, side].join(" "));
    fill(node, svg("image", { href, width, height }), rectangle(box, width, height));
  };
  return node;
}
