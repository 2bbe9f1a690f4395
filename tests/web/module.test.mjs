// The built module beside the native program, which must be on PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { configure, DeepwellError, loadModel } from "../../build-web/site/module/deepwell.js";

const site = join(import.meta.dirname, "../../build-web/site");
const scratch = mkdtempSync(join(tmpdir(), "deepwell-"));
after(() => rmSync(scratch, { recursive: true }));

const run = (program, ...all) => execFileSync(program, all, { cwd: scratch, encoding: "utf8", stdio: "pipe" });
const load = (file) => loadModel(readFileSync(file));
const read = (model, file) => model.readXyz(readFileSync(file, "utf8"), "the file");
const sample = (name) => join(site, "samples", name);

function difference(a, b) {
  assert.equal(a.length, b.length);
  return a.reduce((most, value, at) => Math.max(most, Math.abs(value - b[at])), 0);
}

function forceError(model, frames) {
  const squares = frames.flatMap((frame) =>
    Array.from(model.evaluate(frame).force, (value, at) => (value - frame.fields.force[at]) ** 2));
  return Math.sqrt(squares.reduce((sum, square) => sum + square) / squares.length);
}

const warnings = [];
configure({ onWarning: (warning) => warnings.push(warning) });

test("every reference model predicts what it does natively", async (context) => {
  if (!process.env.DEEPWELL_SHARED) return context.skip("DEEPWELL_SHARED is not set");
  const cases = join(process.env.DEEPWELL_SHARED, "reference/models");
  const files = readdirSync(cases, { recursive: true }).filter((file) => /^[^/]+\/model(\.\w+)?\.dp$/.test(file));
  assert.ok(files.length > 20);
  for (const file of files) {
    const name = file.replace("/", "-");
    const data = join(cases, file, "..", readdirSync(join(cases, file, "..")).find((entry) => entry.startsWith("expected")));
    await context.test(name, async () => {
      run("deepwell", "convert-backend", join(cases, file), `${name}.dw`);
      run("deepwell", "label", "-m", `${name}.dw`, "-s", data, "-o", `${name}.xyz`);
      const model = await load(join(scratch, `${name}.dw`));
      for (const frame of read(model, join(scratch, `${name}.xyz`))) {
        const prediction = model.evaluate(frame);
        const derived = frame.cell ? ["force", "virial"] : ["force"];
        for (const field of [model.predicts, ...(model.predicts === "energy" ? derived : [])]) {
          const error = difference(prediction[field], frame.fields[field]);
          assert.ok(error < 1e-9, `${field} differs by ${error}`);
        }
      }
      model.dispose();
    });
  }
  assert.ok(warnings.some((warning) => warning.includes("The farthest are dropped")));
});

test("a frame that is large enough for tables agrees too", async (context) => {
  if (!process.env.DEEPWELL_SHARED) return context.skip("DEEPWELL_SHARED is not set");
  run("deepwell", "convert-backend", join(process.env.DEEPWELL_SHARED, "reference/tensorflow/se_e2_a-compressed/model.pb"), "fixed.dw");
  run("deepwell", "compress", "-i", join(process.env.DEEPWELL_SHARED, "reference/models/se_e2_a/model.dp"), "-o", "fitted.dw");
  for (const name of ["fixed", "fitted"]) {
    run("deepwell", "label", "-m", `${name}.dw`, "-s", sample("water.xyz"), "-o", `${name}.xyz`);
    const model = await load(join(scratch, `${name}.dw`));
    const [frame] = read(model, join(scratch, `${name}.xyz`));
    assert.ok(difference(model.evaluate(frame).force, frame.fields.force) < 1e-8);
  }
});

test("dynamics and relaxation take the native program's course", async () => {
  const [file, start] = [sample("ethanol.dw"), sample("ethanol-labelled.xyz")];
  run("deepwell", "md", start, "-m", file, "--frame", "0", "-n", "20", "--seed", "7", "-T", "400");
  run("deepwell", "relax", "trajectory.xyz", "-m", file);
  const model = await load(file);
  const simulation = model.simulate(read(model, start)[0], { seed: 7, temperature: 400 });
  simulation.step(20);
  const native = read(model, join(scratch, "trajectory.xyz")).at(-1);
  assert.ok(difference(simulation.frame().positions, native.positions) < 1e-5);
  assert.ok(difference(simulation.frame().fields.momenta, native.fields.momenta) < 1e-4);
  assert.equal(simulation.state().time, 10);

  assert.ok(simulation.relax());
  const [relaxed] = read(model, join(scratch, "relaxed.xyz"));
  assert.ok(Math.abs(simulation.state().energy - relaxed.fields.energy[0]) < 1e-3);
});

test("the shipped water model is within 0.08 eV/Å on frames that it has not seen", async () => {
  const model = await load(sample("water.dw"));
  assert.ok(forceError(model, read(model, sample("water-labelled.xyz"))) < 0.08);
});

test("fine-tuning learns other labels, leaves its base alone, and saves a native model", async () => {
  const model = await load(sample("ethanol.dw"));
  const frames = read(model, sample("ethanol-labelled.xyz")).slice(0, 20);
  for (const { fields } of frames) fields.force = fields.force.map((value) => 1.3 * value);
  const before = forceError(model, frames);
  const weights = [];
  for (const tuning of [{ lora: { rank: 4 } }, {}]) {
    const training = model.fineTune({
      model: tuning,
      learning_rate: { type: "cosine", start_lr: 1e-3, stop_lr: 1e-5 },
      loss: { start_pref_e: 0, limit_pref_e: 0, start_pref_f: 1, limit_pref_f: 1 },
      training: { numb_steps: 150, seed: 1, training_data: { batch_size: 2 }, validation_data: { batch_size: 20 } },
    }, frames, frames);
    training.step(1000);
    assert.equal(training.progress().step, 150);
    assert.ok(training.errors().validation.rmse_f < before);
    weights.push(training.progress().weights);
    writeFileSync(join(scratch, "tuned.dw"), training.model().save());
    assert.ok(forceError(await load(join(scratch, "tuned.dw")), frames) < 0.6 * before);
    run("deepwell", "test", "-m", "tuned.dw", "-s", sample("ethanol-labelled.xyz"));
  }
  assert.ok(weights[0] < weights[1] / 4);
  assert.equal(forceError(model, frames), before);
});

test("bad input names its fault, any number of times, and harms nothing", async () => {
  const bytes = readFileSync(sample("water.dw"));
  await assert.rejects(loadModel(bytes.subarray(0, -9), { name: "cut.dw" }), /cut\.dw: .*cut off/);
  await assert.rejects(loadModel(Buffer.from("3\n\nO 0 0 0")), /not a \.dw model/);
  const model = await loadModel(bytes);
  const pair = { symbols: ["O", "H"], positions: [0, 0, 0, 1, 0, 0] };
  const { energy } = model.evaluate(pair);
  for (const [call, message] of [
    [() => model.evaluate({ ...pair, symbols: ["O", "Xe"] }), /"Xe" is not in the type map/],
    [() => model.evaluate({ ...pair, positions: [0, 0, 0] }), /positions: 3 numbers, not 6/],
    [() => model.evaluate({ ...pair, positions: [0, 0, 0, NaN, 0, 0] }), /finite/],
    [() => model.readXyz("2\n\nO 0 0 0\n", "short.xyz"), /short\.xyz/],
    [() => model.simulate(pair, { timestep: 1 }), /time_step/],
    [() => model.fineTune({ model: { descriptor: {} } }, [pair]), /descriptor/],
  ]) {
    assert.throws(call, (error) => error instanceof DeepwellError && message.test(error.message), String(message));
  }
  for (let time = 0; time < 5000; ++time) assert.throws(() => model.evaluate({ symbols: [] }), /no atoms/);
  assert.deepEqual(model.evaluate(pair).energy, energy);
});

/** The frames of a hard input. The module reads XYZ alone, so other data is converted first. */
function hardFrames(model, folder, name) {
  const files = readdirSync(folder).filter((file) => file.endsWith(".xyz"));
  if (files.length > 0) return files.flatMap((file) => model.readXyz(readFileSync(join(folder, file), "utf8"), file));
  run("deepwell", "convert", folder, `${name}.xyz`);
  return read(model, join(scratch, `${name}.xyz`));
}

/** Per atom for energy and virial, as `test` has them. */
function rootMeanSquare(frames, predictions, label) {
  const squares = frames.flatMap(({ fields, symbols }, frame) =>
    Array.from(fields[label] ?? [], (value, at) =>
      ((predictions[frame][label][at] - value) / (label === "force" ? 1 : symbols.length)) ** 2));
  return Math.sqrt(squares.reduce((sum, square) => sum + square) / squares.length);
}

test("hard inputs give the right errors, or a refusal that names the cause", async (context) => {
  if (!process.env.DEEPWELL_SHARED) return context.skip("DEEPWELL_SHARED is not set");
  const cases = join(process.env.DEEPWELL_SHARED, "reference/hard-inputs");
  const names = readdirSync(cases).filter((name) => existsSync(join(cases, name, "case.json")));
  assert.ok(names.length >= 24);
  // The messages of the module name no folder, and `convert` itself refuses the box of zeros.
  const causes = { "flat-cell": ["frame 1", "flat"], "overlapping-atoms": ["atoms 2 and 5 coincide"] };
  for (const name of names.filter((one) => one !== "zero-box")) {
    await context.test(name, async () => {
      const folder = join(cases, name);
      const { args, refuse, labels = [], rmse = {} } = JSON.parse(readFileSync(join(folder, "case.json"), "utf8"));
      if (args[0] === "test") run("deepwell", "convert-backend", join(folder, "model.dp"), `${name}.dw`);
      const model = await load(args[0] === "test" ? join(scratch, `${name}.dw`) : sample("water.dw"));
      const use = (frames) => args[0] === "test"
        ? model.evaluateAll(frames)
        : model.fineTune({
          learning_rate: { start_lr: 1e-3, stop_lr: 1e-3 },
          training: { numb_steps: 1, training_data: { batch_size: frames.length } },
        }, frames).step();
      if (refuse) {
        return assert.throws(() => use(hardFrames(model, folder, name)), (error) =>
          error instanceof DeepwellError && (causes[name] ?? refuse).every((word) => error.message.includes(word)));
      }
      const frames = hardFrames(model, folder, name);
      const predictions = use(frames);
      for (const label of labels) assert.ok(rootMeanSquare(frames, predictions, label) < 1e-8, label);
      for (const [label, expected] of Object.entries(rmse))
        assert.ok(Math.abs(rootMeanSquare(frames, predictions, label) / expected - 1) < 1e-6, label);
    });
  }
});

test("a skewed, left-handed, unwrapped and reordered frame keeps its values", async (context) => {
  if (!process.env.DEEPWELL_SHARED) return context.skip("DEEPWELL_SHARED is not set");
  run("deepwell", "convert-backend", join(process.env.DEEPWELL_SHARED, "reference/hard-inputs/lone-atoms/model.dp"), "varied.dw");
  const model = await load(join(scratch, "varied.dw"));
  let state = 1; // Seeded, which Math.random is not.
  const uniform = (low, high) => low + (high - low) * ((state = (state * 48271) % 2147483647) / 2147483647);
  const whole = (most) => Math.round(uniform(-most, most));
  const plus = (vector, times, other) => vector.map((value, axis) => value + times * other[axis]);
  for (let round = 0; round < 24; ++round) {
    const pbc = [0, 1, 2].map((axis) => axis < round % 4);
    const cell = [0, 1, 2].map((row) => [0, 1, 2].map((axis) => (row === axis ? uniform(4.5, 7) : uniform(-0.3, 0.3))));
    const symbols = ["O", "H", "H"].slice(0, 1 + (round % 3));
    const positions = symbols.map((_, atom) => [0, 1, 2].map(() => 1.2 * atom + uniform(0, 0.5)));
    // Vacuum stands for each open direction.
    const roomy = cell.flatMap((vector, axis) => plus(vector, pbc[axis] ? 0 : 9, vector));
    const plain = model.evaluate({ symbols, positions: positions.flat(), cell: roomy });

    const hardCell = [plus(cell[0], pbc[1] ? whole(50) : 0, cell[1]), cell[1], plus(cell[2], -2, cell[2])];
    const shift = [0, 1, 2].map(() => uniform(-400, 400));
    const unwrapped = positions.map((position) =>
      cell.reduce((moved, vector, axis) => plus(moved, pbc[axis] ? whole(40) : 0, vector), plus(position, 1, shift)));
    const hard = model.evaluate({ symbols: symbols.toReversed(), positions: unwrapped.toReversed().flat(), cell: hardCell.flat(), pbc });
    hard.force = symbols.map((_, atom) => [...hard.force.subarray(3 * atom, 3 * atom + 3)]).reverse().flat();
    for (const label of ["energy", "force", "virial"]) assert.ok(difference(hard[label], plain[label]) < 1e-8, `${label}, round ${round}`);
  }
  assert.throws(() => model.evaluate({ symbols: ["O"], positions: [0, 0, 0], cell: Array(9).fill(0) }), /zero or flat/);
});

test("the npm package installs, has types, and gives the same bits on threads", async () => {
  const archive = run("npm", "pack", "--silent", "--cache", "npm", join(site, "module")).trim();
  writeFileSync(join(scratch, "package.json"), '{"type": "module"}');
  run("npm", "install", "--offline", "--no-audit", "--cache", "npm", archive);
  const model = await load(sample("water.dw"));
  const [frame] = read(model, sample("water.xyz"));
  writeFileSync(join(scratch, "use.ts"), `
    import { configure, loadModel, type Frame } from "deepwell";
    configure({ threads: 2 });
    const model = await loadModel(await (await fetch("data:;base64,${Buffer.from(model.save()).toString("base64")}")).arrayBuffer());
    const frame: Frame = model.readXyz(${JSON.stringify(readFileSync(sample("water.xyz"), "utf8"))})[0];
    // @ts-expect-error
    const wrong: string = model.cutoff;
    console.log(JSON.stringify([...model.evaluate(frame).force]));`);
  run("tsc", "--strict", "--module", "nodenext", "use.ts");
  assert.deepEqual(JSON.parse(run("node", "use.js")), [...model.evaluate(frame).force]);
});
