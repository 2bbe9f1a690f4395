// A view from outside, towards a centre.

/** @typedef {number[]} Vector */

/**
 * a + factor b
 * @param {Vector} a
 * @param {Vector} b
 */
export const add = (a, b, factor = 1) => a.map((value, axis) => value + factor * b[axis]);
const dot = (/** @type {Vector} */ a, /** @type {Vector} */ b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/**
 * @param {ArrayLike<number>} rows [row, 3]
 * @param {number} index
 */
export const row = (rows, index) => [rows[3 * index], rows[3 * index + 1], rows[3 * index + 2]];

export class Camera {
  /** To the right, up, and towards the eye. */
  axes = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
  centre = [0, 0, 0];
  /** Of the sphere that holds the scene, Å. */
  radius = 1;
  #zoom = 1;

  /** @param {number} radius */
  fit(radius) {
    this.axes = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    this.radius = radius;
    this.#zoom = 1;
    this.turn(-0.45, 0.3);
  }

  /** Of the eye from the centre, Å. */
  get distance() {
    return 4.5 * this.radius;
  }

  /**
   * Pixels per Å, at the depth of the centre.
   * @param {HTMLElement} surface
   */
  scale({ clientWidth, clientHeight }) {
    return (this.#zoom * Math.min(clientWidth, 0.92 * clientHeight)) / (2 * this.radius);
  }

  /**
   * Turns the scene's front, in radians.
   * @param {number} rightwards
   * @param {number} downwards
   */
  turn(rightwards, downwards) {
    for (const [axis, angle] of [[0, rightwards], [1, -downwards]]) {
      const [side, front] = [this.axes[axis], this.axes[2]];
      this.axes[axis] = add(side.map((value) => value * Math.cos(angle)), front, Math.sin(angle));
      this.axes[2] = add(front.map((value) => value * Math.cos(angle)), side, -Math.sin(angle));
    }
  }

  /** @param {number} factor */
  zoom(factor) {
    this.#zoom = Math.min(Math.max(this.#zoom * factor, 0.3), 20);
  }

  /**
   * Where a point appears, in pixels from the top left, and the pixels per Å there.
   * @param {Vector} point
   * @param {HTMLElement} surface
   */
  project(point, surface) {
    const [right, up, near] = this.axes.map((axis) => dot(axis, add(point, this.centre, -1)));
    const scale = (this.scale(surface) * this.distance) / (this.distance - near);
    return { x: surface.clientWidth / 2 + scale * right, y: surface.clientHeight / 2 - scale * up, scale };
  }

  /**
   * A move within the plane of the screen.
   * @param {number} rightwards
   * @param {number} downwards
   */
  along(rightwards, downwards) {
    return add(this.axes[0].map((value) => value * rightwards), this.axes[1], -downwards);
  }
}
