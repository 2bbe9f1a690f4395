// In the worker: the model and the frames that are open, and what is being done with them.

import { configure, loadModel } from "../module/deepwell.js";
import { compare, hasLabels } from "./comparison.js";
import { Run } from "./run.js";
import { Tuning } from "./tuning.js";

/**
 * @import { DynamicsSettings, Frame, Model } from "../module/deepwell.js"
 * @import { Recipe } from "./tuning.js"
 * @typedef {{name: string, model: Model}} NamedModel
 * @typedef {{name: string, text: string}} NamedText
 * @typedef {ReturnType<Workbench["summary"]>} Summary
 */

/** A browser's strings, and WebAssembly's memory, end not far above this. */
const LARGEST_FILE = 400e6;

/** @param {File} file */
async function isModel(file) {
  // A .dw file starts with a length, whose upper bytes are zeros. Text has none.
  const start = new Uint8Array(await file.slice(0, 8).arrayBuffer());
  return /\.(dw|dp|pb|pth?|pt2|ya?ml)$/i.test(file.name) || (start[6] === 0 && start[7] === 0);
}

/**
 * @param {Model} model
 * @param {Frame[]} frames
 */
function unknownElement(model, frames) {
  for (const { symbols } of frames) {
    const unknown = symbols.find((symbol) => !model.typeMap.includes(symbol));
    if (unknown !== undefined) return unknown;
  }
  return undefined;
}

/** @param {File} file */
async function readModel(file) {
  const model = await loadModel(await file.arrayBuffer(), { name: file.name });
  if (model.predicts === "energy") return { name: file.name, model };
  model.dispose();
  throw new Error(`${file.name} predicts ${model.predicts}, and this page needs an energy.`);
}

export class Workbench {
  /** @type {NamedModel & {structure: NamedText, first: Frame, run: Run} | undefined} */
  #open;
  /** @type {{name: string, frames: Frame[]}} */
  #labelled = { name: "", frames: [] };
  /**
   * A sound file that does not fit what is open, until its counterpart comes.
   * @type {{model?: File, structure?: File}}
   */
  #waiting = {};
  /** @type {DynamicsSettings} */
  #dynamics = {};
  /** @type {Tuning | undefined} */
  #tuning;
  /** @type {NamedText | undefined} */
  #labelledText;

  get #present() {
    if (!this.#open) throw new Error("Open a model and a structure first.");
    return this.#open;
  }

  /**
   * Takes a model, structures or both. If this throws, all is as it was.
   * @param {File[]} files
   * @param {File} [labelled] The frames to compare with, if not the structures.
   */
  async open(files, labelled) {
    /** @type {{model?: File, structure?: File}} */
    const given = {};
    for (const file of files) {
      if (file.size > LARGEST_FILE) throw new Error(`${file.name} is over ${LARGEST_FILE / 1e6} MB.`);
      const kind = (await isModel(file)) ? "model" : "structure";
      if (given[kind]) throw new Error(`Open one ${kind} file at a time.`);
      given[kind] = file;
    }
    const paired = { ...this.#waiting, ...given };
    const isPaired = Object.keys(paired).length > files.length;
    let misfit = await this.#adopt(paired, labelled).catch((error) => {
      if (isPaired) this.#waiting = {}; // The fault may be the kept file's.
      throw error;
    });
    if (misfit && isPaired) misfit = await this.#adopt(given);
    this.#waiting = misfit ? paired : {};
    if (misfit) throw new Error(`${misfit} The file is kept: add one that goes with it.`);
    return this.summary();
  }

  /**
   * Returns why the two do not go together, if they do not.
   * @param {{model?: File, structure?: File}} files
   * @param {File} [labelledFile]
   */
  async #adopt(files, labelledFile) {
    const read = async (/** @type {File} */ file) => ({ name: file.name, text: await file.text() });
    const structure = files.structure ? await read(files.structure) : this.#present.structure;
    const otherLabels = labelledFile ? await read(labelledFile) : undefined;
    const labels = files.structure ? otherLabels : this.#labelledText;
    const { name, model } = files.model ? await readModel(files.model) : this.#present;
    try {
      const frames = model.readXyz(structure.text, structure.name);
      const unknown = unknownElement(model, frames);
      if (unknown !== undefined) {
        return `${structure.name} has the element ${unknown}, but ${name} knows only ` +
          `${model.typeMap.join(", ")}.`;
      }
      const labelled = (labels ? model.readXyz(labels.text, labels.name) : frames).filter(hasLabels);
      const run = new Run(model, frames[0], this.#dynamics);
      this.#open?.run.dispose();
      if (this.#open?.model !== model) this.#open?.model.dispose();
      this.#open = { name, model, structure, first: frames[0], run };
      this.#labelled = { name: (labels ?? structure).name, frames: labelled };
      this.#labelledText = labels;
      return "";
    } finally {
      if (this.#open?.model !== model) model.dispose();
    }
  }

  /**
   * The atoms go on under another model.
   * @param {NamedModel} next
   */
  #swap({ name, model }) {
    const open = this.#present;
    try {
      open.run.continueWith(model);
    } catch (error) {
      model.dispose();
      throw error;
    }
    open.model.dispose();
    Object.assign(open, { name, model });
    return this.summary();
  }

  /** @param {File} file Newer weights of the same model. */
  async refresh(file) {
    return this.#swap(await readModel(file));
  }

  summary() {
    const { name, model, structure, first } = this.#present;
    return {
      model: name,
      descriptor: String(model.settings.descriptor?.type ?? model.settings.type),
      cutoff: model.cutoff,
      threads: configure().threads,
      structure: structure.name,
      symbols: first.symbols,
      cell: first.pbc?.includes(true) ? first.cell : undefined,
      labelled: this.#labelled.name,
      labelledFrames: this.#labelled.frames.length,
    };
  }

  /** @param {DynamicsSettings} dynamics */
  configure(dynamics) {
    this.#open?.run.configure(dynamics);
    this.#dynamics = dynamics;
  }

  reset() {
    const open = this.#present;
    const run = new Run(open.model, open.first, this.#dynamics);
    open.run.dispose();
    open.run = run;
  }

  /** @param {Parameters<Run["advance"]>} all */
  advance(...all) {
    return this.#present.run.advance(...all);
  }

  /** @param {"structure" | "trajectory"} kind */
  save(kind) {
    const { run } = this.#present;
    return new File(kind === "structure" ? [run.xyz()] : run.trajectory(), `${kind}.xyz`);
  }

  compare() {
    return compare(this.#present.model, this.#labelled.frames);
  }

  /** @param {Recipe} recipe */
  startTuning(recipe) {
    const tuning = new Tuning(this.#present.model, this.#labelled.frames, recipe);
    this.#tuning?.dispose();
    this.#tuning = tuning;
  }

  tune() {
    return this.#tuning?.advance();
  }

  /** Returns the tuned model. It also becomes the open one, if the one that it came from still is. */
  finishTuning() {
    if (!this.#tuning) throw new Error("No model is being tuned.");
    const model = this.#tuning.model();
    const isCurrent = this.#tuning.base === this.#present.model;
    this.#tuning.dispose();
    this.#tuning = undefined;
    const file = new File([model.save()], "tuned.dw");
    if (!isCurrent) model.dispose();
    return { file, summary: isCurrent ? this.#swap({ name: file.name, model }) : undefined };
  }
}
