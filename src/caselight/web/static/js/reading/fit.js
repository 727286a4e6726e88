// Cameras pad their pictures with black. A pane opens on the lit part, and can zoom out to the whole.

const SIDE = 96;
const DARK = 8;
const STRAY = 0.1 * SIDE; // lettering, or a box in a corner
const MARGIN = 0.025;

/** Where the picture is lit, as [start, end] across and down, in fractions of its size. */
export function litPart(picture) {
  const pen = new OffscreenCanvas(SIDE, SIDE).getContext("2d", { willReadFrequently: true });
  pen.drawImage(picture, 0, 0, SIDE, SIDE);
  const { data } = pen.getImageData(0, 0, SIDE, SIDE);
  const [columns, rows] = [Array(SIDE).fill(0), Array(SIDE).fill(0)];
  for (let pixel = 0; pixel < SIDE * SIDE; pixel++) {
    if (Math.max(...data.subarray(4 * pixel, 4 * pixel + 3)) <= DARK) continue;
    columns[pixel % SIDE]++;
    rows[Math.floor(pixel / SIDE)]++;
  }
  return [span(columns), span(rows)];
}

function span(counts) {
  const isLit = (count) => count > STRAY;
  const [start, end] = [counts.findIndex(isLit) / SIDE, (counts.findLastIndex(isLit) + 1) / SIDE];
  // Of a picture that is nearly all dark, the darkness is what there is to see.
  return end - start < 0.4 ? [0, 1] : [Math.max(start - MARGIN, 0), Math.min(end + MARGIN, 1)];
}

/** The zoom and shift that fill an opening with the lit part of a picture that is contained in it. */
export function fitTo(opening, picture, [[left, right], [top, bottom]]) {
  const shape = picture.naturalWidth / picture.naturalHeight / (opening.clientWidth / opening.clientHeight);
  const [width, height] = [Math.min(shape, 1), Math.min(1 / shape, 1)];
  return {
    zoom: 1 / Math.max((right - left) * width, (bottom - top) * height),
    x: (0.5 - (left + right) / 2) * width,
    y: (0.5 - (top + bottom) / 2) * height,
  };
}
