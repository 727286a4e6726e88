// The cases as dots in two dimensions.

import { dotted, gradeColour } from "../words.js";

const MARGIN = 0.04;
const REACH = 0.025;

export class CaseMap {
  /** Each has `id`, `grade`, and `x` and `y` from 0 to 1. */
  #dots = [];
  #scale;
  #grade = null;
  #region = null;

  constructor(canvas, { onCase, onRegion }) {
    this.canvas = canvas;
    const place = (event) => [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight];
    let start;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      start = place(event);
    };
    canvas.onpointermove = (event) => {
      const dot = this.#dotAt(...place(event));
      canvas.title = dot ? dotted(`case ${dot.id}`, dot.grade) : "";
      if (!canvas.hasPointerCapture(event.pointerId) || !isDrag(start, place(event))) return;
      this.#region = box(start, place(event));
      this.#draw();
    };
    canvas.onpointerup = (event) => {
      const dot = this.#dotAt(...place(event));
      if (isDrag(start, place(event))) onRegion(this.#dotsIn(box(start, place(event))));
      else if (dot) onCase(dot.id);
    };
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  show({ cases, x, y, grades }, scale) {
    this.#scale = scale;
    const [across, down] = [spread(x), spread(y)];
    this.#dots = cases.map((id, at) => ({ id, grade: grades[at], x: across[at], y: down[at] }));
    this.canvas.hidden = false;
    this.#draw();
  }

  highlight(grade) {
    this.#grade = grade;
    this.#draw();
  }

  clearRegion() {
    this.#region = null;
    this.#draw();
  }

  #dotAt(x, y) {
    let [nearest, reach] = [null, REACH];
    for (const dot of this.#dots) {
      const distance = Math.hypot(dot.x - x, dot.y - y);
      if (distance < reach) [nearest, reach] = [dot, distance];
    }
    return nearest;
  }

  #dotsIn([left, top, width, height]) {
    const isInside = ({ x, y }) => x >= left && x <= left + width && y >= top && y <= top + height;
    return this.#dots.filter(isInside).map(({ id }) => id);
  }

  #draw() {
    const side = (this.canvas.width = this.canvas.height = this.canvas.clientWidth * devicePixelRatio);
    const pen = this.canvas.getContext("2d");
    const radius = Math.min(Math.max(0.16 / Math.sqrt(this.#dots.length), 0.002), 0.011) * side;
    // The commonest grade goes underneath, or it would hide the rare ones.
    const byGrade = [...Map.groupBy(this.#dots, ({ grade }) => grade)].sort((a, b) => b[1].length - a[1].length);
    for (const [grade, dots] of byGrade) {
      pen.fillStyle = gradeColour(grade, this.#scale);
      pen.globalAlpha = this.#grade === null || grade === this.#grade ? 0.9 : 0.12;
      for (const { x, y } of dots) {
        pen.beginPath();
        pen.arc(x * side, y * side, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
    Object.assign(pen, { globalAlpha: 1, strokeStyle: "#e6e9ee" });
    if (this.#region) pen.strokeRect(...this.#region.map((length) => length * side));
  }
}

const isDrag = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0) > REACH;

const box = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];

function spread(values) {
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  const range = values.reduce((a, b) => Math.max(a, b), -Infinity) - least || 1;
  return values.map((value) => MARGIN + ((1 - 2 * MARGIN) * (value - least)) / range);
}
