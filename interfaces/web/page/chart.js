// Line and parity plots.

import { element, painter, themeColour } from "./dom.js";

/** @typedef {{name?: string, points: [number, number][]}} Series */

const MARGIN = { left: 54, right: 10, top: 8, bottom: 22 };

/**
 * @param {number[]} values
 * @returns {[number, number]}
 */
function extent(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  if (values.length === 0) return [0, 1];
  return high - low > 1e-9 * Math.abs(high) ? [low, high] : [low, low + 1];
}

/**
 * Round numbers, with their labels.
 * @param {[number, number]} range
 * @param {number} most
 */
function ticks([low, high], most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * ([1, 2, 5].find((factor) => (high - low) / (factor * power) <= most) ?? 10);
  const digits = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 12);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const value = (first + index) * step;
    return { value, label: value.toFixed(digits) };
  });
}

export class Chart {
  #surface = document.createElement("canvas");
  #caption;
  #style;
  #repaint = painter(this.#surface, () => this.#draw());
  /** @type {Series[]} */
  #series = [];

  /**
   * @param {string} id Of a figure with a caption.
   * @param {{unit: string, isParity?: boolean, fromZero?: boolean, ceiling?: number}} style
   */
  constructor(id, style) {
    this.#caption = element(id).children[0];
    this.#style = style;
    this.#surface.role = "img";
    this.#surface.ariaLabel = `${this.#caption.textContent}, against ${style.unit}`;
    element(id).append(this.#surface);
  }

  /** @param {Series[]} series */
  show(series) {
    const names = (/** @type {Series[]} */ all) => all.map(({ name }) => name).join();
    if (names(series) !== names(this.#series)) {
      for (const entry of [...this.#caption.children]) entry.remove();
      series.forEach(({ name }, index) => {
        const entry = Object.assign(document.createElement("span"), { textContent: `━ ${name}` });
        entry.style.color = `var(--series-${index})`;
        if (name) this.#caption.append(entry);
      });
    }
    this.#series = series;
    this.#repaint();
  }

  #draw() {
    const pen = this.#surface.getContext("2d");
    if (!pen) return;
    const { unit, isParity, fromZero, ceiling = Infinity } = this.#style;
    const series = this.#series.map(({ points }) => points.filter(([, y]) => Number.isFinite(y)));
    const [xs, ys] = [0, 1].map((axis) => series.flat().map((point) => point[axis]));
    const across = extent(isParity ? [...xs, ...ys] : xs);
    const up = isParity ? across : extent([...ys.map((y) => Math.min(y, ceiling)), ...(fromZero ? [0] : [])]);
    const [right, bottom] = [this.#surface.clientWidth - MARGIN.right, this.#surface.clientHeight - MARGIN.bottom];
    const toX = (/** @type {number} */ x) => MARGIN.left + ((x - across[0]) / (across[1] - across[0])) * (right - MARGIN.left);
    const toY = (/** @type {number} */ y) => bottom - ((y - up[0]) / (up[1] - up[0])) * (bottom - MARGIN.top);
    const stroke = (/** @type {number[][]} */ points) => {
      pen.beginPath();
      for (const [x, y] of points) pen.lineTo(toX(x), toY(y));
      pen.stroke();
    };

    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
    Object.assign(pen, { fillStyle: themeColour("muted"), strokeStyle: themeColour("line"), lineJoin: "round" });
    for (const { value, label } of ticks(up, bottom / 24)) {
      stroke([[across[0], value], [across[1], value]]);
      pen.fillText(label, MARGIN.left - 5, toY(value), MARGIN.left - 5);
    }
    pen.fillText(unit, right, bottom + 13);
    const unitStart = right - pen.measureText(unit).width;
    pen.textAlign = "center";
    for (const { value, label } of ticks(across, right / 60)) {
      if (toX(value) + pen.measureText(label).width / 2 + 6 < unitStart) pen.fillText(label, toX(value), bottom + 13);
    }
    if (isParity) stroke(across.map((end) => [end, end]));

    series.forEach((points, index) => {
      pen.strokeStyle = pen.fillStyle = themeColour(`series-${index}`);
      pen.lineWidth = 1.6;
      if (!isParity) return stroke(points);
      pen.globalAlpha = points.length > 300 ? 0.35 : 0.8;
      for (const [x, y] of points) {
        pen.beginPath();
        pen.arc(toX(x), toY(y), points.length > 300 ? 1.6 : 3, 0, 2 * Math.PI);
        pen.fill();
      }
    });
  }
}
