// Joins the panels, and opens samples and the user's files.

import { ComparePanel } from "./compare_panel.js";
import { button, counted, element, input, notify, reporting, say } from "./dom.js";
import { engine } from "./engine.js";
import { SimulatePanel } from "./simulate_panel.js";
import { TunePanel } from "./tune_panel.js";

/**
 * @import { Summary } from "./workbench.js"
 * @typedef {object} Sample An entry of samples/samples.json, with addresses from that folder.
 * @property {string} name
 * @property {string} model
 * @property {string} structure
 * @property {string} [labelled]
 * @property {string} [status] Of a parameter server, if the model is one that it is training.
 */

const MILLISECONDS_PER_REFRESH = 3000;

const simulatePanel = new SimulatePanel();
const comparePanel = new ComparePanel();
const tunePanel = new TunePanel({
  onStart() {
    followed = undefined;
    simulatePanel.setMode("still");
  },
  onTuned: (summary) => adopt(summary, false),
});

/**
 * The sample whose weights are kept current.
 * @type {Sample | undefined}
 */
let followed;
let requests = 0;
let opensUnderWay = 0;

/**
 * @param {Summary} summary
 * @param {boolean} isNew
 */
function adopt(summary, isNew) {
  const { structure, symbols, model, descriptor, cutoff, threads } = summary;
  say("structure-name", `${structure} · ${counted(symbols.length, "atom")}`);
  say("model-name", `${model} · ${descriptor}, ${cutoff} Å · ${counted(threads, "thread")}`);
  simulatePanel.adopt(summary, isNew);
  tunePanel.adopt(summary);
  comparePanel.adopt(summary).catch(notify);
}

/**
 * Of two requests, the later one wins, however long the earlier one takes to fetch.
 * @param {Promise<File[]> | File[]} arriving A sample's labelled frames come third.
 * @param {Sample} [sample]
 */
async function open(arriving, sample) {
  const turn = ++requests;
  const files = await arriving;
  if (turn !== requests) return;
  const labelled = sample?.labelled ? files.pop() : undefined;
  ++opensUnderWay;
  try {
    adopt(await simulatePanel.pausedFor(() => engine.open(files, labelled)), true);
  } finally {
    --opensUnderWay;
  }
  followed = sample;
  for (const choice of element("samples").children) {
    choice.ariaPressed = String(choice.textContent === sample?.name);
  }
}

/**
 * @param {string} address
 * @param {string} [name]
 */
async function fetchFile(address, name = address.split("/").at(-1)) {
  const response = await fetch(`samples/${address}`);
  if (!response.ok) throw new Error(`Cannot fetch ${address}: ${response.status}.`);
  return new File([await response.blob()], name ?? address);
}

const fetchJson = async (/** @type {string} */ address) => JSON.parse(await (await fetchFile(address)).text());

/** @param {Sample} template */
async function openSample(template) {
  const sample = { ...template }; // Each opening is followed on its own.
  const addresses = [sample.model, sample.structure, ...(sample.labelled ? [sample.labelled] : [])];
  await open(Promise.all(addresses.map((address) => fetchFile(address))), sample);
  for (let shownStep = -1; sample.status && followed === sample;) {
    const { step, total_steps: total } = await fetchJson(sample.status).catch(() => {
      throw new Error("The server has stopped. The page goes on with the last weights that it sent.");
    });
    if (step !== shownStep && !document.hidden) {
      const file = await fetchFile(sample.model, `step ${step} of ${total}`);
      if (followed === sample && opensUnderWay === 0) {
        const { hasFailed } = simulatePanel; // Early weights are unstable.
        if (hasFailed) await simulatePanel.reset("still");
        adopt(await engine.refresh(file), false);
        if (hasFailed) simulatePanel.setMode("dynamics");
        shownStep = step;
      }
    }
    await new Promise((resolve) => setTimeout(resolve, MILLISECONDS_PER_REFRESH));
  }
}

function listenForFiles() {
  const openFiles = reporting(async (/** @type {FileList | null | undefined} */ files) => {
    if (!files?.length) return;
    notify();
    await open([...files]);
  });
  button("open").onclick = () => input("files").click();
  input("files").onchange = () => {
    openFiles(input("files").files);
    input("files").value = ""; // So that the same file can be chosen again.
  };
  ondragover = (event) => {
    event.preventDefault();
    element("drop").hidden = false;
  };
  ondragleave = () => (element("drop").hidden = true);
  ondrop = (event) => {
    event.preventDefault();
    element("drop").hidden = true;
    openFiles(event.dataTransfer?.files);
  };
}

function listenToTabs() {
  const tabs = [...element("tabs").querySelectorAll("button")];
  tabs.forEach((tab, index) => {
    tab.onclick = reporting(() => {
      for (const other of tabs) {
        other.ariaSelected = String(other === tab);
        other.tabIndex = other === tab ? 0 : -1;
        element(other.getAttribute("aria-controls") ?? "").hidden = other !== tab;
      }
      return comparePanel.update();
    });
    tab.onkeydown = ({ key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      const next = tabs[(index + (key === "ArrowLeft" ? tabs.length - 1 : 1)) % tabs.length];
      next.focus();
      next.click();
    };
  });
}

listenForFiles();
listenToTabs();
button("dismiss").onclick = () => notify();
reporting(async () => {
  /** @type {Sample[]} */
  const samples = await fetchJson("samples.json");
  for (const sample of samples) {
    const onclick = reporting(() => {
      notify();
      return openSample(sample);
    });
    element("samples").append(Object.assign(document.createElement("button"), { textContent: sample.name, onclick }));
  }
  if (requests === 0) await openSample(samples[0]);
})();
