// The other end of engine.js.

import { configure } from "../module/deepwell.js";
import { Workbench } from "./workbench.js";

configure({ onWarning: (warning) => postMessage({ warning }) });

const workbench = new Workbench();
let last = Promise.resolve();

onmessage = ({ data: { method, all } }) => {
  last = last.then(async () => {
    try {
      postMessage({ result: await Reflect.apply(Reflect.get(workbench, method), workbench, all) });
    } catch (error) {
      postMessage({ error: error instanceof Error ? error.message : String(error) });
    }
  });
};
