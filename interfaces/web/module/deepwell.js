// Deepwell for browsers and Node. Units are Å, eV, fs and K.

/**
 * @typedef {object} Frame
 * @property {string[]} symbols The name of each atom, as in the model's type map.
 * @property {ArrayLike<number>} positions [atom, 3]
 * @property {ArrayLike<number>} [cell] The three vectors, one after the other.
 * @property {boolean[]} [pbc] By default a cell is periodic along all of them.
 * @property {Record<string, ArrayLike<number>>} [fields] Labels and other inputs, under
 *   DeePMD-kit's names (energy, force, virial, fparam, aparam, spin), and ASE's momenta and masses.
 * @property {string} [origin] What messages call it.
 */

/**
 * Named and shaped like labels. A potential gives energy, force, virial and atom_ener.
 * @typedef {Record<string, Float64Array>} Prediction
 */

/**
 * @typedef {object} DynamicsSettings
 * @property {"nve" | "nvt"} [ensemble] nvt, the default, has a Langevin thermostat.
 * @property {number} [temperature] 300 by default.
 * @property {number} [time_step] 0.5 by default.
 * @property {number} [damping] The thermostat's time, 100 by default.
 * @property {number} [seed] By default a fresh one.
 */

/**
 * @typedef {object} SimulationState
 * @property {Float64Array} positions [atom, 3], not wrapped into the cell.
 * @property {Float64Array} forces [atom, 3]
 * @property {Float64Array} atomEnergies
 * @property {number} energy The potential energy.
 * @property {number} largestForce
 * @property {number} kineticEnergy This and the next two are 0 while the atoms are at rest.
 * @property {number} temperature
 * @property {number} time
 */

/**
 * @typedef {object} Molecules
 * @property {Float64Array} positions [atom, 3]: images that make molecules whole, in the cell.
 * @property {Int32Array} bondAtoms Each bond is listed once from each of its ends.
 * @property {Float64Array} bondVectors [bond, 3], to the other end.
 */

/**
 * The columns of lcurve.out, such as rmse_e and rmse_f.
 * @typedef {{training: Record<string, number>, validation?: Record<string, number>}} Errors
 */

/** What bad input causes. All objects stay usable after it. */
export class DeepwellError extends Error {
  name = "DeepwellError";
}

const settings = {
  // Threads need shared memory, which a browser gives only to an isolated page.
  threads: globalThis.crossOriginIsolated ? Math.min(navigator.hardwareConcurrency, 4) : 1,
  /** @type {(message: string) => void} */
  onWarning: console.warn,
};

/** @type {Promise<void> | undefined} */
let loading;
/** @type {any} */
let core;

/**
 * Changes settings, and returns them all. `threads` can change only before a model is loaded.
 * @param {{threads?: number, onWarning?: (message: string) => void}} [changes]
 */
export function configure(changes = {}) {
  if (loading && changes.threads) throw new DeepwellError("set threads before loading a model");
  return { ...Object.assign(settings, changes) };
}

async function loadCore() {
  const script = await (settings.threads > 1 ? import("./core-threads.js") : import("./core.js"));
  core = await script.default({ helpers: settings.threads - 1 });
  guarded(() => core.start(settings.threads));
}

/**
 * Every call of the core goes through here.
 * @template Result
 * @param {() => Result} call
 */
function guarded(call) {
  const stackTop = core.stackSave();
  try {
    return call();
  } catch (error) {
    core.stackRestore(stackTop); // An exception that leaves WebAssembly does not unwind it.
    if (error instanceof Error) throw error;
    const [, message] = core.getExceptionMessage(error);
    core.decrementExceptionRefcount(error);
    throw new DeepwellError(message);
  } finally {
    for (const warning of core.takeWarnings()) settings.onWarning(warning);
  }
}

/**
 * Reads a .dw file. `head` chooses among those of a multi-task model, and `name` is for messages.
 * @param {Uint8Array | ArrayBuffer} bytes
 * @param {{name?: string, head?: string}} [options]
 */
export async function loadModel(bytes, { name = "the model", head = "" } = {}) {
  await (loading ??= loadCore());
  return new Model(guarded(() => core.load(new Uint8Array(bytes), name, head)));
}

export class Model {
  /** @type {any} */
  #handle;
  /** @type {any} */
  #evaluator;

  /**
   * Use loadModel.
   * @param {unknown} handle
   */
  constructor(handle) {
    this.#handle = handle;
    const facts = guarded(() => core.describe(handle));
    /** @type {string[]} */
    this.typeMap = facts.typeMap;
    /** @type {number} */
    this.cutoff = facts.cutoff;
    /** The name of its label, such as "energy". @type {string} */
    this.predicts = facts.predicts;
    /** The `model` section of its input. @type {Record<string, any>} */
    this.settings = JSON.parse(facts.settings);
  }

  /**
   * The frames of an extended XYZ file, with the labels and inputs that this model can use.
   * @param {string} text
   * @param {string} [name] For messages.
   * @returns {Frame[]}
   */
  readXyz(text, name = "the file") {
    return guarded(() => core.readXyz(this.#handle, text.replace(/^\uFEFF/, ""), name));
  }

  /** @param {Frame} frame */
  evaluate(frame) {
    return this.evaluateAll([frame])[0];
  }

  /**
   * Faster for many small frames.
   * @param {Frame[]} frames
   * @returns {Prediction[]}
   */
  evaluateAll(frames) {
    return guarded(() => (this.#evaluator ??= new core.Evaluator(this.#handle)).evaluate(frames));
  }

  /**
   * @param {Frame} frame
   * @param {DynamicsSettings} [dynamics]
   */
  simulate(frame, dynamics = {}) {
    const simulation = new Simulation(guarded(() => new core.Simulation(this.#handle, frame)));
    try {
      simulation.configure(dynamics);
    } catch (error) {
      simulation.dispose();
      throw error;
    }
    return simulation;
  }

  /**
   * Starts to train a copy, as `deepwell train --finetune --use-pretrain-script` does.
   * @param {object} input As input.json, without `systems`. Its `model` section may have lora,
   *   reparameterize, freeze and unfreeze.
   * @param {Frame[]} frames
   * @param {Frame[]} [validation]
   */
  fineTune(input, frames, validation = []) {
    const text = JSON.stringify(input);
    return new Training(guarded(() => new core.Training(this.#handle, text, frames, validation)));
  }

  /**
   * The bytes of a .dw file.
   * @returns {Uint8Array<ArrayBuffer>}
   */
  save() {
    return guarded(() => core.save(this.#handle));
  }

  /** Frees its memory, which garbage collection does not. What was made from it lives on. */
  dispose() {
    this.#evaluator?.delete();
    this.#handle.delete();
  }
}

export class Simulation {
  /** @type {any} */
  #handle;

  /**
   * Use Model.simulate.
   * @param {unknown} handle
   */
  constructor(handle) {
    this.#handle = handle;
  }

  /** @param {DynamicsSettings} changes */
  configure(changes) {
    guarded(() => this.#handle.configure(JSON.stringify(changes)));
  }

  /** Molecular dynamics. Atoms at rest first get momenta at the temperature. */
  step(count = 1) {
    guarded(() => this.#handle.step(count));
  }

  /**
   * Brings the atoms to rest, and moves them downhill. Further calls go on where it stopped.
   * @returns {boolean} Whether no force exceeds fmax.
   */
  relax({ steps = 1000, fmax = 0.01 } = {}) {
    return guarded(() => this.#handle.relax(steps, fmax));
  }

  /**
   * A gentle spring draws the atom there in all steps, until release().
   * @param {number} atom
   * @param {ArrayLike<number>} target
   */
  pull(atom, target) {
    guarded(() => this.#handle.pull(atom, target));
  }

  release() {
    guarded(() => this.#handle.release());
  }

  /**
   * @param {number} atom
   * @param {ArrayLike<number>} position
   */
  move(atom, position) {
    guarded(() => this.#handle.move(atom, position));
  }

  /** @returns {SimulationState} */
  state() {
    return guarded(() => this.#handle.state());
  }

  /**
   * With the model's labels and the momenta, so that another simulation can go on from it.
   * @returns {Frame}
   */
  frame() {
    return guarded(() => this.#handle.frame());
  }

  /**
   * The same as extended XYZ.
   * @returns {string}
   */
  xyz() {
    return guarded(() => this.#handle.xyz());
  }

  /**
   * Two atoms are bonded if they are nearer than their radii add up to.
   * @param {number[]} radii In the order of the type map.
   * @returns {Molecules}
   */
  molecules(radii) {
    return guarded(() => this.#handle.molecules(radii));
  }

  /**
   * g(r) of this moment, in equal bins from 0 to the range.
   * @param {[number, number][]} pairs Positions in the type map.
   * @returns {Float64Array[]}
   */
  radialDistributions(pairs, { range = 6, bins = 120 } = {}) {
    return guarded(() => this.#handle.distributions(pairs, range, bins));
  }

  dispose() {
    this.#handle.delete();
  }
}

export class Training {
  /** @type {any} */
  #handle;

  /**
   * Use Model.fineTune.
   * @param {unknown} handle
   */
  constructor(handle) {
    this.#handle = handle;
  }

  /** Takes that many steps, or as many as are left. */
  step(count = 1) {
    guarded(() => this.#handle.step(count));
  }

  /**
   * `weights` counts the numbers that are trained.
   * @returns {{step: number, totalSteps: number, weights: number}}
   */
  progress() {
    return guarded(() => this.#handle.progress());
  }

  /**
   * Those of the last step, and on the next validation batches.
   * @returns {Errors}
   */
  errors() {
    return guarded(() => this.#handle.report());
  }

  /** A copy of the model as it is now, with its hooks merged. */
  model() {
    return new Model(guarded(() => this.#handle.model()));
  }

  dispose() {
    this.#handle.delete();
  }
}
