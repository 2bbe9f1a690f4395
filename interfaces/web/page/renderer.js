// Draws many copies of three solids of revolution, with WebGL 2.

/**
 * @import { Camera } from "./camera.js"
 * @typedef {Record<keyof typeof OUTLINES, number[]>} Scene Ten numbers for each copy: the two ends
 *   of its axis, its radius, and its colour.
 */

const RINGS = 12;

/**
 * For each ring of a solid: its radius; 0 or 1 for the end of the axis that it belongs to; how far
 * past that it lies, in radii; and its normal, outwards and along the axis.
 */
const OUTLINES = {
  balls: Array.from({ length: RINGS + 1 }, (_, ring) => {
    const [out, along] = [Math.sin((Math.PI * ring) / RINGS), -Math.cos((Math.PI * ring) / RINGS)];
    return [out, 0, along, out, along];
  }),
  sticks: [[1, 0, 0, 1, 0], [1, 1, 0, 1, 0]],
  arrows: [[1, 0, 0, 1, 0], [1, 1, -5, 1, 0], [2.3, 1, -5, 0, -1], [2.3, 1, -5, 0.9, 0.4], [0, 1, 0, 0.9, 0.4]],
};
const SIDES = { balls: 22, sticks: 10, arrows: 10 };

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec4 place;
layout(location = 1) in vec3 facing;
layout(location = 2) in vec3 start;
layout(location = 3) in vec3 end;
layout(location = 4) in vec4 radiusAndColour;
uniform mat3 axes;
uniform vec3 centre;
uniform vec4 lens;  // The two scales of the screen, the eye's distance, and the scene's radius.
out vec3 normal, colour;
out float haze;

void main() {
  vec3 along = start == end ? axes[1] : normalize(end - start);
  vec3 across = normalize(cross(along, abs(along.x) < 0.7 ? vec3(1, 0, 0) : vec3(0, 1, 0)));
  mat3 own = mat3(across, cross(along, across), along);
  vec3 seen = (mix(start, end, place.z) + radiusAndColour.x * own * place.xyw - centre) * axes;
  normal = own * facing * axes;
  colour = radiusAndColour.yzw;
  haze = 0.6 * smoothstep(-0.3, 1.0, -seen.z / lens.w);
  float depth = lens.z - seen.z;
  gl_Position = vec4(lens.xy * lens.z * seen.xy, depth - lens.w, depth);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision mediump float;
uniform vec3 background;
in vec3 normal, colour;
in float haze;
out vec4 pixel;

void main() {
  const vec3 key = vec3(-0.42, 0.57, 0.71), fill = vec3(0.75, -0.45, 0.48);
  vec3 unit = normalize(normal);
  float light = 0.13 + 0.07 * unit.y + 0.8 * max(dot(unit, key), 0.0) + 0.2 * max(dot(unit, fill), 0.0);
  float gloss = 0.45 * pow(max(dot(unit, normalize(key + vec3(0, 0, 1))), 0.0), 70.0);
  float edge = mix(0.45, 1.0, smoothstep(0.0, 0.5, unit.z));
  // Light adds up in the squares of what a screen is sent.
  pixel = vec4(mix(sqrt(colour * colour * light * edge + gloss), background, haze), 1);
}`;

/**
 * The corners of its triangles, counter-clockwise.
 * @param {number[][]} outline
 * @param {number} sides
 */
function revolve(outline, sides) {
  const corners = [];
  for (let ring = 0; ring + 1 < outline.length; ++ring) {
    for (let side = 0; side < sides; ++side) {
      for (const [up, around] of [[0, 0], [0, 1], [1, 1], [0, 0], [1, 1], [1, 0]]) {
        const [radius, end, past, outwards, along] = outline[ring + up];
        const angle = (2 * Math.PI * (side + around)) / sides;
        const [x, y] = [Math.cos(angle), Math.sin(angle)];
        corners.push(radius * x, radius * y, end, past, outwards * x, outwards * y, along);
      }
    }
  }
  return new Float32Array(corners);
}

export class Renderer {
  #gl;
  #program;
  #solids;

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.#gl = gl;
    this.#program = gl.createProgram();
    this.#attach(gl.VERTEX_SHADER, VERTEX_SHADER);
    this.#attach(gl.FRAGMENT_SHADER, FRAGMENT_SHADER);
    gl.linkProgram(this.#program);
    gl.useProgram(this.#program);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.CULL_FACE);
    this.#solids = /** @type {(keyof Scene)[]} */ (Object.keys(OUTLINES)).map((name) => {
      const corners = revolve(OUTLINES[name], SIDES[name]);
      const layout = gl.createVertexArray();
      gl.bindVertexArray(layout);
      this.#addBuffer(0, [4, 3], 0);
      gl.bufferData(gl.ARRAY_BUFFER, corners, gl.STATIC_DRAW);
      return { name, layout, corners: corners.length / 7, copies: this.#addBuffer(2, [3, 3, 4], 1) };
    });
  }

  /**
   * @param {number} kind
   * @param {string} source
   */
  #attach(kind, source) {
    const shader = this.#gl.createShader(kind);
    if (!shader) return; // The context is lost.
    this.#gl.shaderSource(shader, source);
    this.#gl.compileShader(shader);
    this.#gl.attachShader(this.#program, shader);
  }

  /**
   * A buffer of consecutive attributes, which is left bound.
   * @param {number} first
   * @param {number[]} widths
   * @param {number} divisor
   */
  #addBuffer(first, widths, divisor) {
    const gl = this.#gl;
    const buffer = gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    const stride = 4 * widths.reduce((sum, width) => sum + width);
    let offset = 0;
    widths.forEach((width, index) => {
      gl.enableVertexAttribArray(first + index);
      gl.vertexAttribPointer(first + index, width, gl.FLOAT, false, stride, offset);
      gl.vertexAttribDivisor(first + index, divisor);
      offset += 4 * width;
    });
    return buffer;
  }

  /**
   * @param {Scene} scene
   * @param {Camera} camera
   * @param {HTMLCanvasElement} surface
   * @param {number[]} background What distant things fade into.
   */
  draw(scene, camera, surface, background) {
    const gl = this.#gl;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(this.#program, name);
    const scale = 2 * camera.scale(surface);
    gl.viewport(0, 0, surface.width, surface.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniform("axes"), false, camera.axes.flat());
    gl.uniform3fv(uniform("centre"), camera.centre);
    gl.uniform3fv(uniform("background"), background);
    gl.uniform4f(uniform("lens"), scale / surface.clientWidth, scale / surface.clientHeight,
      camera.distance, camera.radius);
    for (const { name, layout, corners, copies } of this.#solids) {
      if (scene[name].length === 0) continue;
      gl.bindVertexArray(layout);
      gl.bindBuffer(gl.ARRAY_BUFFER, copies);
      gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(scene[name]), gl.DYNAMIC_DRAW);
      gl.drawArraysInstanced(gl.TRIANGLES, 0, corners, scene[name].length / 10);
    }
  }
}
