// What all parts of the page do with the document.

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} ${id}`);
  return found;
}

export const element = (/** @type {string} */ id) => find(id, HTMLElement);
export const button = (/** @type {string} */ id) => find(id, HTMLButtonElement);
export const input = (/** @type {string} */ id) => find(id, HTMLInputElement);
export const select = (/** @type {string} */ id) => find(id, HTMLSelectElement);
export const canvas = (/** @type {string} */ id) => find(id, HTMLCanvasElement);

/**
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  element(id).textContent = text;
}

/** @param {unknown} problem An error or a text. Nothing hides the notice. */
export function notify(problem = "") {
  say("notice-text", problem instanceof Error ? problem.message : String(problem));
  element("notice").hidden = !problem;
}

/**
 * A listener that shows what `action` throws.
 * @template {unknown[]} Arguments
 * @param {(...all: Arguments) => Promise<unknown>} action
 */
export function reporting(action) {
  return (/** @type {Arguments} */ ...all) => void action(...all).catch(notify);
}

/** @param {File} file */
export function download(file) {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {string} name Of a custom property of the style sheet. */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Returns a function that has the canvas drawn at the next frame. So do changes of size and theme.
 * @param {HTMLCanvasElement} surface
 * @param {() => void} draw
 */
export function painter(surface, draw) {
  let isDue = false;
  const request = () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      const width = Math.round(surface.clientWidth * devicePixelRatio);
      const height = Math.round(surface.clientHeight * devicePixelRatio);
      if (width === 0 || height === 0) return;
      if (surface.width !== width || surface.height !== height) {
        Object.assign(surface, { width, height });
      }
      draw();
    });
  };
  new ResizeObserver(request).observe(surface);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", request);
  return request;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
