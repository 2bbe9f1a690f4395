// Turns a snapshot into balls, sticks and arrows.

import { add, row } from "./camera.js";
import { ballRadius, colourOf, rgb } from "./elements.js";

/**
 * @import { Vector } from "./camera.js"
 * @import { Scene } from "./renderer.js"
 * @import { Snapshot } from "./run.js"
 * @import { Summary } from "./workbench.js"
 * @typedef {object} Look
 * @property {boolean} bonds
 * @property {boolean} cell
 * @property {boolean} forces
 * @property {number} [energyRange] The atomic energy that gets the full colour, eV.
 * @property {number} [chosen] An atom to highlight.
 * @property {Vector} [target] Where it is being pulled to.
 * @property {number} lineRadius Of the cell's edges, Å.
 */

const [COLD, NEUTRAL, HOT] = ["#3373e6", "#ebebe6", "#e6472e"].map(rgb);
const [CELL, FORCE, CHOSEN] = ["#8fa0ba", "#f5b02e", "#35d0a0"].map(rgb);
const ARROW_PER_FORCE = 0.6; // Å per eV/Å
const LONGEST_ARROW = 3; // Å

/**
 * Each atom's energy, less the mean of its element.
 * @param {string[]} symbols
 * @param {Float64Array} energies
 */
export function relativeEnergies(symbols, energies) {
  const totals = new Map(symbols.map((symbol) => [symbol, { sum: 0, count: 0 }]));
  const own = symbols.map((symbol) => totals.get(symbol) ?? { sum: 0, count: 0 });
  own.forEach((total, atom) => {
    total.sum += energies[atom];
    ++total.count;
  });
  return own.map(({ sum, count }, atom) => energies[atom] - sum / count);
}

/**
 * Corner number n has the vectors whose bits are set in n.
 * @param {ArrayLike<number>} cell
 */
export function cellCorners(cell) {
  return [0, 1, 2].reduce(
    (corners, axis) => [...corners, ...corners.map((corner) => add(corner, row(cell, axis)))],
    [[0, 0, 0]]);
}

/**
 * @param {string[]} symbols
 * @param {Float64Array} energies
 * @param {number} [range]
 */
function atomColours(symbols, energies, range) {
  if (!range) return symbols.map(colourOf);
  return relativeEnergies(symbols, energies).map((energy) =>
    add(NEUTRAL, add(energy < 0 ? COLD : HOT, NEUTRAL, -1), Math.min(Math.abs(energy) / range, 1)));
}

/**
 * @param {Summary} summary
 * @param {Snapshot} snapshot
 * @param {Look} look
 */
export function buildScene({ symbols, cell }, snapshot, look) {
  /** @type {Scene} */
  const scene = { balls: [], sticks: [], arrows: [] };
  const colours = atomColours(symbols, snapshot.atomEnergies, look.energyRange);
  if (look.chosen !== undefined) colours[look.chosen] = CHOSEN;

  symbols.forEach((symbol, atom) => {
    const position = row(snapshot.positions, atom);
    const radius = ballRadius(symbol);
    scene.balls.push(...position, ...position, radius, ...colours[atom]);
    if (atom === look.chosen && look.target) scene.arrows.push(...position, ...look.target, 0.05, ...CHOSEN);
    const force = row(snapshot.forces, atom);
    const strength = Math.hypot(...force);
    if (!look.forces || strength === 0) return;
    const length = Math.min(ARROW_PER_FORCE * strength, LONGEST_ARROW);
    const tip = add(position, force, (radius + length) / strength);
    scene.arrows.push(...position, ...tip, Math.min(0.05, length / 6), ...FORCE);
  });

  if (look.bonds) {
    snapshot.bondAtoms.forEach((atom, bond) => {
      const position = row(snapshot.positions, atom);
      const middle = add(position, row(snapshot.bondVectors, bond), 0.5);
      scene.sticks.push(...position, ...middle, 0.11, ...colours[atom]);
    });
  }

  if (look.cell && cell) {
    cellCorners(cell).forEach((corner, number, corners) => {
      for (const bit of [1, 2, 4]) {
        if (!(number & bit)) scene.sticks.push(...corner, ...corners[number | bit], look.lineRadius, ...CELL);
      }
    });
  }
  return scene;
}
