// Fine-tuning, with its learning curves.

import { Chart } from "./chart.js";
import { NO_LABELS } from "./compare_panel.js";
import { button, counted, download, element, input, reporting, say, select } from "./dom.js";
import { engine } from "./engine.js";

/**
 * @import { Errors } from "../module/deepwell.js"
 * @import { Summary } from "./workbench.js"
 */

export class TunePanel {
  #charts = {
    rmse_f: new Chart("force-curve", { unit: "step", fromZero: true }),
    rmse_e: new Chart("energy-curve", { unit: "step", fromZero: true }),
  };
  /** @type {"idle" | "running" | "stopping"} */
  #state = "idle";
  #hasLabels = false;
  #hasUnsavedModel = false;
  #events;

  /** @param {{onStart: () => void, onTuned: (summary: Summary) => void}} events */
  constructor(events) {
    this.#events = events;
    element("tuning").onsubmit = reporting(async (event) => {
      event.preventDefault();
      if (this.#state === "idle") await this.#tune();
      else this.#state = "stopping";
    });
    addEventListener("beforeunload", (event) => {
      if (this.#hasUnsavedModel || this.#state !== "idle") event.preventDefault();
    });
  }

  /** @param {Summary} summary */
  adopt({ model, labelled, labelledFrames }) {
    this.#hasLabels = labelledFrames > 0;
    if (this.#state !== "idle") return;
    button("start-tuning").disabled = !this.#hasLabels;
    say("tune-status", this.#hasLabels
      ? `Train ${model} on the ${counted(labelledFrames, "frame")} of ${labelled}. Every fifth is held out.`
      : NO_LABELS);
  }

  async #tune() {
    this.#events.onStart();
    this.#state = "running";
    say("start-tuning", "Stop here");
    try {
      await engine.startTuning({
        useLora: select("method").value === "lora",
        steps: input("steps").valueAsNumber,
        rate: input("rate").valueAsNumber,
      });
      const steps = await this.#follow();
      const { file, summary } = await engine.finishTuning();
      this.#offer(file);
      if (summary) this.#events.onTuned(summary);
      say("tune-status", `Done, after ${counted(steps, "step")}.${summary ? " The page now runs the tuned model." : ""}`);
    } finally {
      this.#state = "idle";
      say("start-tuning", "Fine-tune");
      button("start-tuning").disabled = !this.#hasLabels;
    }
  }

  /** Returns the number of steps that were taken. */
  async #follow() {
    /** @type {({step: number} & Errors)[]} */
    const reports = [];
    for (;;) {
      const progress = await engine.tune();
      if (!progress) return 0;
      const { step, totalSteps, weights, errors } = progress;
      Object.assign(element("tuning-progress"), { value: step / totalSteps });
      if (step === 1) say("tune-status", `Training ${counted(weights, "weight")}…`);
      if (errors) reports.push({ step, ...errors });
      for (const [column, chart] of Object.entries(this.#charts)) {
        chart.show([
          { name: "training", points: reports.map((report) => [report.step, report.training[column]]) },
          { name: "held out", points: reports.map((report) => [report.step, report.validation?.[column] ?? NaN]) },
        ]);
      }
      if (step === totalSteps || this.#state === "stopping") return step;
    }
  }

  /** @param {File} file It stays on offer, whatever is opened next. */
  #offer(file) {
    this.#hasUnsavedModel = true;
    button("save-model").disabled = false;
    button("save-model").onclick = () => {
      download(file);
      this.#hasUnsavedModel = false;
    };
  }
}
