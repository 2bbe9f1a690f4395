// Errors and parity plots.

import { Chart } from "./chart.js";
import { counted, element, say } from "./dom.js";
import { engine } from "./engine.js";

/** @import { Summary } from "./workbench.js" */

export const NO_LABELS = "These frames have no labels. Drop extended XYZ with energies or forces.";

export class ComparePanel {
  #charts = {
    energy: new Chart("energy-parity", { unit: "label", isParity: true }),
    force: new Chart("force-parity", { unit: "label", isParity: true }),
  };
  /** @type {Summary | undefined} */
  #uncompared;

  /** @param {Summary} summary */
  adopt(summary) {
    this.#uncompared = summary;
    return this.update();
  }

  /** The work is done only when someone looks. */
  async update() {
    const summary = this.#uncompared;
    if (!summary || element("compare").hidden) return;
    this.#uncompared = undefined;
    const frames = `${counted(summary.labelledFrames, "frame")} of ${summary.labelled}`;
    say("compare-status", summary.labelledFrames ? `Evaluating ${frames}…` : NO_LABELS);
    element("comparison").hidden = true;
    if (!summary.labelledFrames) return;

    const { count, quantities: results } = await engine.compare();
    say("compare-status", `${summary.model} on ${count < summary.labelledFrames ? `${count} of the ` : ""}${frames}.`);
    element("errors").replaceChildren(...results.map(({ title, rmse, mae }) => {
      const line = document.createElement("tr");
      line.append(Object.assign(document.createElement("th"), { scope: "row", textContent: title }));
      for (const error of [rmse, mae]) line.insertCell().textContent = (1000 * error).toFixed(2);
      return line;
    }));
    for (const [name, chart] of Object.entries(this.#charts)) {
      const result = results.find(({ field }) => field === name);
      element(`${name}-parity`).hidden = !result;
      chart.show([{ points: result?.points ?? [] }]);
    }
    element("comparison").hidden = false;
  }
}
