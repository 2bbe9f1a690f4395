// The 3D view, and what pointers and keys do to it.

import { add, Camera, row } from "./camera.js";
import { canvas, element, input, notify, painter, say, themeColour } from "./dom.js";
import { ballRadius, rgb } from "./elements.js";
import { Renderer } from "./renderer.js";
import { buildScene, cellCorners, relativeEnergies } from "./scene.js";

/**
 * @import { Vector } from "./camera.js"
 * @import { Drag, Snapshot } from "./run.js"
 * @import { Summary } from "./workbench.js"
 */

const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]],
]);

export class Viewer {
  /** @type {Drag & {start: Vector} | undefined} */
  drag;

  #surface = canvas("view");
  #camera = new Camera();
  #repaint = painter(this.#surface, () => this.#draw());
  /** @type {Renderer | undefined} */
  #renderer;
  /** @type {{summary: Summary, snapshot: Snapshot} | undefined} */
  #shown;
  /** @type {number | undefined} */
  #chosen;
  /** @type {Map<number, PointerEvent>} */
  #pointers = new Map();
  #grips = 0;
  #energyRange = 0;
  #onDrag;

  /** @param {() => void} onDrag Called when `drag` has changed. */
  constructor(onDrag) {
    this.#onDrag = onDrag;
    const surface = this.#surface;
    const gl = surface.getContext("webgl2");
    if (gl) this.#renderer = new Renderer(gl);
    else notify("This browser has no WebGL 2, so the atoms are not drawn. All else works.");
    surface.addEventListener("webglcontextlost", (event) => event.preventDefault());
    surface.addEventListener("webglcontextrestored", () => {
      if (gl) this.#renderer = new Renderer(gl);
      this.#repaint();
    });

    surface.onpointerdown = (event) => this.#press(event);
    surface.onpointermove = (event) => this.#slide(event);
    surface.onpointerup = surface.onpointercancel = ({ pointerId }) => {
      this.#pointers.delete(pointerId);
      this.#letGo();
    };
    surface.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#camera.zoom(Math.exp(-event.deltaY / 800));
      this.#repaint();
    }, { passive: false });
    surface.addEventListener("keydown", (event) => this.#type(event));
    surface.onkeyup = ({ key }) => key === "Shift" && this.#letGo();
    surface.onblur = () => this.#letGo();
    element("toolbar").onchange = this.#repaint;
  }

  /** The next snapshot is of other atoms, or of the same ones in other places. */
  clear() {
    this.#shown = this.#chosen = this.drag = undefined;
    this.#energyRange = 0;
    say("selection", "");
  }

  /**
   * @param {Summary} summary
   * @param {Snapshot} snapshot
   */
  show(summary, snapshot) {
    const camera = this.#camera;
    const atoms = summary.symbols.map((_, atom) => row(snapshot.positions, atom));
    const outline = summary.cell ? cellCorners(summary.cell) : atoms;
    if (!this.drag) {
      camera.centre = outline.reduce((sum, point) => add(sum, point, 1 / outline.length), [0, 0, 0]);
    }
    if (!this.#shown) {
      camera.fit(outline.reduce((most, point) => Math.max(most, Math.hypot(...add(point, camera.centre, -1))), 0) +
        (summary.cell ? 0 : 1.5));
    }
    this.#shown = { summary, snapshot };
    this.#repaint();
  }

  #draw() {
    if (!this.#shown) return;
    const { summary, snapshot } = this.#shown;
    const byEnergy = input("show-energies").checked;
    element("scale").hidden = !byEnergy;
    if (byEnergy) {
      const spread = relativeEnergies(summary.symbols, snapshot.atomEnergies)
        .reduce((most, energy) => Math.max(most, Math.abs(energy)), 0.001);
      this.#energyRange += (0.8 * spread - this.#energyRange) * (this.#energyRange ? 0.05 : 1);
      say("scale-low", `−${this.#energyRange.toPrecision(2)}`);
      say("scale-high", `+${this.#energyRange.toPrecision(2)} eV from the element's mean`);
    }
    const scene = buildScene(summary, snapshot, {
      bonds: input("show-bonds").checked,
      cell: input("show-cell").checked,
      forces: input("show-forces").checked,
      energyRange: byEnergy ? this.#energyRange : undefined,
      chosen: this.#chosen,
      target: this.drag && add(this.drag.start, this.drag.offset),
      lineRadius: 0.9 / this.#camera.scale(this.#surface),
    });
    this.#renderer?.draw(scene, this.#camera, this.#surface, rgb(themeColour("glow")));
  }

  /** @param {number | undefined} atom */
  #choose(atom) {
    this.#letGo();
    this.#chosen = atom;
    say("selection", atom === undefined ? "" : `Atom ${atom}: ${this.#shown?.summary.symbols[atom]}`);
  }

  /** @param {Vector} move Of the point that the chosen atom is drawn to. */
  #pull(move) {
    if (this.#chosen === undefined || !this.#shown) return;
    const start = row(this.#shown.snapshot.positions, this.#chosen);
    this.drag ??= { atom: this.#chosen, grip: ++this.#grips, offset: [0, 0, 0], start };
    this.drag.offset = add(this.drag.offset, move);
    this.#onDrag();
  }

  #letGo() {
    this.drag = undefined;
    this.#repaint();
  }

  /** @param {PointerEvent} event */
  #press(event) {
    this.#surface.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    this.#choose(this.#pointers.size === 1 ? this.#atomAt(event) : undefined);
  }

  /** @param {PointerEvent} event */
  #atomAt({ offsetX, offsetY }) {
    if (!this.#shown) return undefined;
    const { summary, snapshot } = this.#shown;
    const hits = summary.symbols
      .map((symbol, atom) => ({ symbol, atom, ...this.#camera.project(row(snapshot.positions, atom), this.#surface) }))
      .filter(({ symbol, x, y, scale }) => Math.hypot(x - offsetX, y - offsetY) < scale * ballRadius(symbol));
    return hits.sort((a, b) => b.scale - a.scale).at(0)?.atom;
  }

  /** @param {PointerEvent} event */
  #slide(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    this.#pointers.set(event.pointerId, event);
    const [right, down] = [event.clientX - before.clientX, event.clientY - before.clientY];
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    if (other) {
      const gap = (/** @type {PointerEvent} */ { clientX, clientY }) =>
        1 + Math.hypot(clientX - other.clientX, clientY - other.clientY);
      this.#camera.zoom(gap(event) / gap(before));
    } else if (this.#chosen !== undefined && this.#shown) {
      const { scale } = this.#camera.project(row(this.#shown.snapshot.positions, this.#chosen), this.#surface);
      this.#pull(this.#camera.along(right / scale, down / scale));
    } else {
      this.#camera.turn(right / 150, down / 150);
    }
    this.#repaint();
  }

  /** @param {KeyboardEvent} event */
  #type(event) {
    if (event.metaKey || (event.ctrlKey && !event.altKey)) return; // The browser's own, but not AltGr.
    const arrow = ARROWS.get(event.key);
    const count = this.#shown?.summary.symbols.length ?? 1;
    if (arrow && event.shiftKey) this.#pull(this.#camera.along(0.15 * arrow[0], 0.15 * arrow[1]));
    else if (arrow) this.#camera.turn(0.1 * arrow[0], 0.1 * arrow[1]);
    else if ("+=-".includes(event.key)) this.#camera.zoom(event.key === "-" ? 0.9 : 1 / 0.9);
    else if (event.key === "]") this.#choose(((this.#chosen ?? -1) + 1) % count);
    else if (event.key === "[") this.#choose((this.#chosen || count) - 1);
    else if (event.key === "Escape") this.#choose(undefined);
    else return;
    event.preventDefault();
    this.#repaint();
  }
}
