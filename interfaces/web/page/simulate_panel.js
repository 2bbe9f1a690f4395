// Runs the simulation, and shows it.

import { Chart } from "./chart.js";
import { button, download, element, input, notify, reporting, say, select } from "./dom.js";
import { engine } from "./engine.js";
import { Viewer } from "./viewer.js";

/**
 * @import { Mode, Snapshot } from "./run.js"
 * @import { Summary } from "./workbench.js"
 */

const SNAPSHOTS_PLOTTED = 600;
const MILLISECONDS_PER_SPEED = 1000;

export class SimulatePanel {
  /** Whether the last step went wrong. */
  hasFailed = false;

  #viewer = new Viewer(() => this.#wake());
  #energyChart = new Chart("energy-chart", { unit: "step" });
  #temperatureChart = new Chart("temperature-chart", { unit: "step" });
  #distributionChart = new Chart("distribution-chart", { unit: "Å", fromZero: true, ceiling: 4 });
  /** @type {Summary | undefined} */
  #summary;
  /** @type {Mode} */
  #mode = "still";
  /** @type {Pick<Snapshot, "steps" | "energy" | "kineticEnergy" | "temperature">[]} */
  #history = [];
  #lap = { steps: 0, time: 0 };
  #isDue = false;
  #isLooping = false;

  constructor() {
    const toggle = (/** @type {Mode} */ mode) => this.setMode(this.#mode === mode ? "still" : mode);
    button("play").onclick = () => toggle("dynamics");
    button("relax").onclick = () => toggle("relax");
    button("reset").onclick = reporting(() => this.reset(this.#mode));
    element("view").addEventListener("keydown", (event) => {
      if (event.key !== " ") return;
      event.preventDefault();
      toggle("dynamics");
    });
    button("save-structure").onclick = reporting(async () => download(await engine.save("structure")));
    button("save-trajectory").onclick = reporting(async () => download(await engine.save("trajectory")));
    const configure = reporting(() => this.#configure());
    element("dynamics").oninput = configure;
    configure();
  }

  #configure() {
    const ensemble = select("ensemble").value === "nve" ? "nve" : "nvt";
    const temperature = input("temperature").valueAsNumber;
    input("temperature").disabled = ensemble === "nve";
    say("target", ensemble === "nve" ? "off" : `${temperature} K`);
    return engine.configure({ ensemble, temperature, time_step: Number(select("time-step").value) });
  }

  /**
   * @param {Summary} summary
   * @param {boolean} isNew Whether the atoms start afresh, and do not just have another model.
   */
  adopt(summary, isNew) {
    this.#summary = summary;
    this.#history = [];
    if (isNew) this.#viewer.clear();
    for (const id of ["play", "relax", "reset"]) button(id).disabled = false;
    const mayMove = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.setMode(isNew && mayMove ? "dynamics" : this.#mode);
  }

  /**
   * So that no step that is meant for these atoms is taken with the next ones.
   * @template Result
   * @param {() => Promise<Result>} action
   */
  async pausedFor(action) {
    const mode = this.#mode;
    this.#showMode("still");
    try {
      return await action();
    } catch (error) {
      this.setMode(mode);
      throw error;
    }
  }

  /** @param {Mode} mode */
  async reset(mode) {
    await engine.reset();
    this.#history = [];
    notify();
    this.setMode(mode);
  }

  /** @param {Mode} mode */
  setMode(mode) {
    this.hasFailed = false;
    this.#showMode(mode);
    this.#wake();
  }

  /** @param {Mode} mode */
  #showMode(mode) {
    this.#mode = mode;
    this.#lap.time = 0;
    say("play", mode === "dynamics" ? "Pause" : "Play");
    say("speed", "–");
    button("relax").ariaPressed = String(mode === "relax");
  }

  #wake() {
    this.#isDue = true;
    if (!this.#isLooping && this.#summary) void this.#loop();
  }

  /** One request at a time, and at most one for each picture. A hidden page thus rests. */
  async #loop() {
    this.#isLooping = true;
    try {
      while (this.#isDue || this.#mode !== "still") {
        this.#isDue = false;
        const picture = new Promise(requestAnimationFrame);
        const summary = this.#summary;
        const snapshot = await engine.advance(this.#mode, this.#viewer.drag);
        if (summary && summary === this.#summary) this.#show(summary, snapshot);
        if (snapshot.isRelaxed && this.#mode === "relax" && !this.#viewer.drag) this.#showMode("still");
        await picture;
      }
    } catch (error) {
      this.hasFailed = true;
      this.#showMode("still");
      notify(error);
    }
    this.#isLooping = false;
  }

  /**
   * @param {Summary} summary
   * @param {Snapshot} snapshot
   */
  #show(summary, snapshot) {
    const { steps, energy, kineticEnergy, temperature, distributions, binWidth } = snapshot;
    this.#viewer.show(summary, snapshot);
    say("time", (snapshot.time / 1000).toFixed(3));
    say("measured-temperature", temperature.toFixed(0));
    say("largest-force", snapshot.largestForce.toFixed(2));
    this.#showSpeed(steps);

    if (this.#history.at(-1)?.steps === steps) this.#history.pop();
    this.#history = [...this.#history.slice(1 - SNAPSHOTS_PLOTTED), { steps, energy, kineticEnergy, temperature }];
    const [first] = this.#history;
    /** @type {(value: (point: typeof first) => number) => [number, number][]} */
    const change = (value) => this.#history.map((point) =>
      [point.steps, (1000 * (value(point) - value(first))) / summary.symbols.length]);
    this.#energyChart.show([
      { name: "potential", points: change((point) => point.energy) },
      { name: "total", points: change((point) => point.energy + point.kineticEnergy) },
    ]);
    this.#temperatureChart.show([{ points: this.#history.map((point) => [point.steps, point.temperature]) }]);
    this.#distributionChart.show(distributions.map(({ names, values }) => (
      { name: names.join("–"), points: values.map((value, bin) => [(bin + 0.5) * binWidth, value]) })));
  }

  /** @param {number} steps */
  #showSpeed(steps) {
    const time = performance.now();
    const lap = this.#lap;
    if (this.#mode === "still" || (lap.time > 0 && time - lap.time < MILLISECONDS_PER_SPEED)) return;
    if (lap.time > 0) say("speed", ((1000 * (steps - lap.steps)) / (time - lap.time)).toFixed(0));
    this.#lap = { steps, time };
  }
}
