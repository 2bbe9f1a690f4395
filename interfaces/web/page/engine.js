// The workbench, as the page sees it: each method runs in the worker, and returns a promise.

import { notify } from "./dom.js";

/**
 * @import { Workbench } from "./workbench.js"
 * @typedef {{[Name in keyof Workbench]: Workbench[Name] extends (...all: infer All) => infer Result
 *   ? (...all: All) => Promise<Awaited<Result>> : never}} Engine
 */

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });

/**
 * The worker answers in order.
 * @type {{resolve: (result: unknown) => void, reject: (error: Error) => void}[]}
 */
const waiting = [];

worker.addEventListener("message", ({ data }) => {
  if ("warning" in data) notify(data.warning);
  else if ("error" in data) waiting.shift()?.reject(new Error(data.error));
  else waiting.shift()?.resolve(data.result);
});
worker.onerror = () => notify("This browser cannot start Deepwell's worker.");

export const engine = /** @type {Engine} */ (
  new Proxy({}, {
    get: (_, method) => (/** @type {unknown[]} */ ...all) =>
      new Promise((resolve, reject) => {
        worker.postMessage({ method, all });
        waiting.push({ resolve, reject });
      }),
  })
);
