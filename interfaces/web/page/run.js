// In the worker: a simulation, with its trajectory and averages.

import { bondRadius } from "./elements.js";

/**
 * @import { DynamicsSettings, Frame, Model } from "../module/deepwell.js"
 * @typedef {"still" | "dynamics" | "relax"} Mode
 * @typedef {{atom: number, grip: number, offset: number[]}} Drag An atom, and how far it is drawn
 *   from where it was when `grip` last changed.
 * @typedef {ReturnType<Run["advance"]>} Snapshot
 */

const MOST_ATOMS = 20_000;
const MILLISECONDS_PER_SNAPSHOT = 25;
const MOST_STEPS_PER_SNAPSHOT = 4; // More would be too fast to watch.
const MOST_TRAJECTORY_BYTES = 50e6;
const DISTRIBUTION = { range: 6, bins: 120 };
const STEPS_PER_SAMPLE = 10;
const SAMPLES_AVERAGED = 100;

/**
 * Up to three, among the two commonest elements.
 * @param {string[]} symbols
 */
function commonPairs(symbols) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const symbol of symbols) counts.set(symbol, (counts.get(symbol) ?? 0) + 1);
  const [first, second] = [...counts].sort((a, b) => b[1] - a[1]).map(([symbol]) => symbol);
  return second ? [[second, second], [second, first], [first, first]] : [[first, first]];
}

export class Run {
  #simulation;
  #typeMap;
  #dynamics;
  /** @type {{names: string[], values: number[]}[]} */
  #distributions;
  #samples = 0;
  #steps = 0;
  #time = 0;
  /** @type {string[]} */
  #trajectory = [];
  #stepsPerFrame = STEPS_PER_SAMPLE;
  /** @type {{grip: number, anchor: Float64Array} | undefined} */
  #held;

  /**
   * @param {Model} model
   * @param {Frame} frame
   * @param {DynamicsSettings} dynamics
   */
  constructor(model, frame, dynamics) {
    if (frame.symbols.length > MOST_ATOMS) {
      throw new Error(`${frame.origin} has over ${MOST_ATOMS} atoms; run it with deepwell md.`);
    }
    this.#simulation = model.simulate(frame, dynamics);
    this.#typeMap = model.typeMap;
    this.#dynamics = dynamics;
    this.#distributions = commonPairs(frame.symbols).map((names) => ({ names, values: [] }));
    this.#sample();
  }

  /** @param {DynamicsSettings} dynamics */
  configure(dynamics) {
    this.#simulation.configure(dynamics);
    this.#dynamics = dynamics;
  }

  /** @param {Model} model */
  continueWith(model) {
    const next = model.simulate(this.#simulation.frame(), this.#dynamics);
    this.#simulation.dispose();
    this.#simulation = next;
    this.#typeMap = model.typeMap;
  }

  /**
   * Goes on for a moment, and returns what there is to show.
   * @param {Mode} mode
   * @param {Drag} [drag]
   */
  advance(mode, drag) {
    this.#follow(mode, drag);
    const deadline = performance.now() + MILLISECONDS_PER_SNAPSHOT;
    const most = { still: 0, relax: 1, dynamics: MOST_STEPS_PER_SNAPSHOT }[mode];
    let isRelaxed = false;
    for (let step = 0; step < most && performance.now() < deadline; ++step) {
      if (mode === "relax") {
        isRelaxed = this.#simulation.relax({ steps: 1 });
      } else {
        this.#simulation.step();
        this.#time += this.#dynamics.time_step ?? 0;
      }
      if (++this.#steps % STEPS_PER_SAMPLE === 0) this.#sample();
    }
    return {
      ...this.#simulation.state(),
      ...this.#simulation.molecules(this.#typeMap.map(bondRadius)),
      time: this.#time,
      steps: this.#steps,
      isRelaxed,
      distributions: this.#distributions,
      binWidth: DISTRIBUTION.range / DISTRIBUTION.bins,
    };
  }

  /**
   * Moving atoms feel a spring. Otherwise the atom is simply put there.
   * @param {Mode} mode
   * @param {Drag} [drag]
   */
  #follow(mode, drag) {
    this.#simulation.release();
    if (!drag) return;
    const { atom, grip, offset } = drag;
    if (this.#held?.grip !== grip) {
      this.#held = { grip, anchor: this.#simulation.state().positions.slice(3 * atom, 3 * atom + 3) };
    }
    const target = this.#held.anchor.map((start, axis) => start + offset[axis]);
    if (mode === "dynamics") this.#simulation.pull(atom, target);
    else this.#simulation.move(atom, target);
  }

  #sample() {
    const type = (/** @type {string} */ name) => this.#typeMap.indexOf(name);
    const present = this.#simulation.radialDistributions(
      this.#distributions.map(({ names }) => [type(names[0]), type(names[1])]), DISTRIBUTION);
    const weight = 1 / Math.min(++this.#samples, SAMPLES_AVERAGED);
    this.#distributions.forEach((mean, pair) => {
      mean.values = Array.from(present[pair],
        (value, bin) => weight * value + (1 - weight) * (mean.values[bin] ?? 0));
    });

    if (this.#steps % this.#stepsPerFrame !== 0) return;
    const text = this.xyz().replace("Properties=", `time=${this.#time.toFixed(2)} Properties=`);
    this.#trajectory.push(text);
    if (this.#trajectory.length * text.length <= MOST_TRAJECTORY_BYTES) return;
    this.#trajectory = this.#trajectory.filter((_, index) => index % 2 === 0);
    this.#stepsPerFrame *= 2;
  }

  xyz() {
    return this.#simulation.xyz();
  }

  /** Evenly spaced frames from the whole run. */
  trajectory() {
    return this.#trajectory;
  }

  dispose() {
    this.#simulation.dispose();
  }
}
