// How elements are drawn. None of it enters a calculation.

/** Rough covalent radii, in pm. */
const RADII = new Map([...`
  H31 He30 Li130 Be95 B85 C75 N70 O65 F60 Ne60 Na165 Mg140 Al120 Si110 P105 S105 Cl100 Ar105
  K200 Ca175 Sc170 Ti160 V155 Cr140 Mn140 Fe130 Co125 Ni125 Cu130 Zn120 Ga120 Ge120 As120 Se120
  Br120 Kr115 Rb220 Sr195 Y190 Zr175 Nb165 Mo155 Tc145 Ru145 Rh140 Pd140 Ag145 Cd145 In140 Sn140
  Sb140 Te140 I140 Xe140 Cs245 Ba215 Hf175 Ta170 W160 Re150 Os145 Ir140 Pt135 Au135 Hg130 Tl145
  Pb145 Bi150`.matchAll(/([A-Za-z]+)(\d+)/g)].map(([, symbol, pm]) => [symbol, Number(pm) / 100]));
const HEAVY_RADIUS = 1.8; // Å, for the lanthanides and all else.

const COLOURS = new Map(Object.entries({
  H: "#f1f3f6", C: "#656e7c", N: "#3f6fe8", O: "#e8443a", F: "#8fdc6c", Na: "#a56be8", Mg: "#86cf4a",
  Al: "#b9aeb8", Si: "#e3bd8c", P: "#f58d2e", S: "#f0cf33", Cl: "#45c96a", Fe: "#d2703c",
  Cu: "#cf8348", Br: "#a63a32", Ag: "#c3c8d0", I: "#8a45a8", Au: "#edc23e",
}));
const OTHER_COLOURS = ["#4db6c4", "#d877b0", "#9aa83f", "#7f88e0", "#4fb58a", "#c9995b", "#b078d9"];

const radius = (/** @type {string} */ symbol) => RADII.get(symbol) ?? HEAVY_RADIUS;

/** With room for a bond to stretch, Å. */
export const bondRadius = (/** @type {string} */ symbol) => 1.15 * radius(symbol) + 0.08;
export const ballRadius = (/** @type {string} */ symbol) => 0.15 + 0.36 * radius(symbol);

/** @param {string} hex */
export function rgb(hex) {
  return [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16) / 255);
}

/** @param {string} symbol */
export function colourOf(symbol) {
  const code = [...symbol].reduce((sum, letter) => 31 * sum + letter.charCodeAt(0), 0);
  return rgb(COLOURS.get(symbol) ?? OTHER_COLOURS[code % OTHER_COLOURS.length] ?? OTHER_COLOURS[0]);
}
