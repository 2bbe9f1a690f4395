// In the worker: a model's predictions beside the labels.

/** @import { Frame, Model } from "../module/deepwell.js" */

const FRAMES_AT_ONCE = 32;
const MOST_ATOMS = 50_000; // The worker can do nothing else meanwhile.
const MOST_POINTS = 4000;

const QUANTITIES = [
  { field: "energy", title: "Energy, meV/atom", isExtensive: true },
  { field: "force", title: "Force, meV/Å", isExtensive: false },
  { field: "virial", title: "Virial, meV/atom", isExtensive: true },
];

/** @param {Frame} frame */
export function hasLabels({ fields = {} }) {
  return "energy" in fields || "force" in fields;
}

/**
 * How many frames were compared and, for each quantity that has labels, the errors and some pairs
 * of label and prediction.
 * @param {Model} model
 * @param {Frame[]} all
 */
export function compare(model, all) {
  const spacing = Math.ceil(all.reduce((sum, { symbols }) => sum + symbols.length, 0) / MOST_ATOMS);
  const frames = all.filter((_, index) => index % spacing === 0);
  const results = QUANTITIES.map((quantity) => {
    const total = frames.reduce((sum, { fields }) => sum + (fields?.[quantity.field]?.length ?? 0), 0);
    const points = /** @type {[number, number][]} */ ([]);
    // A stride that 3 divides would show one direction alone.
    const stride = 1 + 3 * Math.round(total / MOST_POINTS / 3);
    return { ...quantity, stride, points, count: 0, absolute: 0, squared: 0 };
  });
  for (let first = 0; first < frames.length; first += FRAMES_AT_ONCE) {
    model.evaluateAll(frames.slice(first, first + FRAMES_AT_ONCE)).forEach((prediction, index) => {
      const { symbols, fields, pbc } = frames[first + index];
      for (const result of results) {
        if (result.field === "virial" && !pbc?.includes(true)) continue;
        const scale = result.isExtensive ? 1 / symbols.length : 1;
        Array.from(fields?.[result.field] ?? []).forEach((label, at) => {
          const predicted = prediction[result.field][at];
          if (result.count++ % result.stride === 0) result.points.push([scale * label, scale * predicted]);
          result.absolute += scale * Math.abs(predicted - label);
          result.squared += (scale * (predicted - label)) ** 2;
        });
      }
    });
  }
  const quantities = results.filter(({ count }) => count > 0).map(({ field, title, points, ...sums }) => (
    { field, title, points, rmse: Math.sqrt(sums.squared / sums.count), mae: sums.absolute / sums.count }));
  return { count: frames.length, quantities };
}
