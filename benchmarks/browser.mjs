// Times MD in WebAssembly beside `deepwell md`, on one thread, for docs/browser.md:
//
//   ./run node benchmarks/browser.mjs [MODEL.dw STRUCTURE.xyz [STEPS]]
//
// It needs what `./run demo` builds. The two run in turn, and the fastest round of each counts.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { loadModel } from "../build-web/site/module/deepwell.js";

const ROUNDS = 4;
const samples = join(import.meta.dirname, "../build-web/site/samples");
const [file = join(samples, "water.dw"), structure = join(samples, "water.xyz"), steps = "200"] =
  process.argv.slice(2);

function nativeRate() {
  const folder = mkdtempSync(join(tmpdir(), "deepwell-"));
  const { stderr } = spawnSync("deepwell", ["md", structure, "-m", file, "--threads", "1", "-n", steps,
    "--every", steps, "-o", join(folder, "run.xyz")], { encoding: "utf8" });
  rmSync(folder, { recursive: true });
  const rate = stderr.match(/at (\S+) steps a second/);
  if (!rate) throw new Error(stderr);
  return Number(rate[1]);
}

const model = await loadModel(readFileSync(file));
const frame = model.readXyz(readFileSync(structure, "utf8")).at(-1);

function webRate() {
  const simulation = model.simulate(frame);
  const start = performance.now();
  simulation.step(Number(steps));
  const seconds = (performance.now() - start) / 1000;
  simulation.dispose();
  return Number(steps) / seconds;
}

const rounds = Array.from({ length: ROUNDS }, () => [nativeRate(), webRate()]);
const [native, web] = [0, 1].map((column) => Math.max(...rounds.map((round) => round[column])));
console.log("| Atoms | Native, steps/s | WebAssembly, steps/s | Time, relative |\n|---|---|---|---|");
console.log(`| ${frame.symbols.length} | ${native.toPrecision(4)} | ${web.toPrecision(4)} | ${(native / web).toFixed(1)} |`);
