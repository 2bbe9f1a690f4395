// In the worker: a fine-tuning run, a moment at a time.

/**
 * @import { Frame, Model } from "../module/deepwell.js"
 * @typedef {{useLora: boolean, steps: number, rate: number}} Recipe
 */

const HELD_OUT_EVERY = 5;
const MOST_VALIDATED = 8;
const REPORTS = 50;
const MILLISECONDS_AT_ONCE = 100;

export class Tuning {
  #training;
  #stepsPerReport;

  /**
   * @param {Model} base
   * @param {Frame[]} frames
   * @param {Recipe} recipe
   */
  constructor(base, frames, { useLora, steps, rate }) {
    const isHeldOut = (/** @type {number} */ index) => (index + 1) % HELD_OUT_EVERY === 0;
    const training = frames.filter((_, index) => !isHeldOut(index));
    const validation = frames.filter((_, index) => isHeldOut(index));
    const weight = (/** @type {string} */ field, /** @type {number} */ value) =>
      training.some(({ fields = {} }) => field in fields) ? value : 0;
    const [energy, force] = [weight("energy", 5), weight("force", 50)];
    const input = {
      model: useLora ? { lora: { rank: 8 } } : {},
      learning_rate: { type: "cosine", start_lr: rate, stop_lr: rate / 100 },
      loss: { start_pref_e: energy, limit_pref_e: energy, start_pref_f: force, limit_pref_f: force },
      training: {
        numb_steps: steps,
        disp_avg: true,
        training_data: { batch_size: 1 },
        validation_data: { batch_size: 1, numb_btch: Math.min(validation.length, MOST_VALIDATED) || 1 },
      },
    };
    this.base = base;
    this.#training = base.fineTune(input, training, validation);
    this.#stepsPerReport = Math.ceil(steps / REPORTS);
  }

  /** Returns the progress and, when a report is due, the errors. */
  advance() {
    const deadline = performance.now() + MILLISECONDS_AT_ONCE;
    for (;;) {
      this.#training.step();
      const progress = this.#training.progress();
      const { step, totalSteps } = progress;
      const isDue = step === 1 || step === totalSteps || step % this.#stepsPerReport === 0;
      if (isDue || performance.now() > deadline) {
        return { ...progress, errors: isDue ? this.#training.errors() : undefined };
      }
    }
  }

  model() {
    return this.#training.model();
  }

  dispose() {
    this.#training.dispose();
  }
}
