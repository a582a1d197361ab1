// Draws a scene in pixels, so that dots and captions keep their size at any zoom and on any screen.

/** @typedef {import("./view.js").View} View */
/** @typedef {import("./view.js").Point} Point */
/** @typedef {import("./view.js").Area} Area */
/** @typedef {{id: string, pos: number[], player?: boolean, dead?: boolean, state?: string, target?: string, target_pos?: number[]}} Mark */
/** @typedef {{pos: number[], players?: boolean, count: number, targeting?: number}} Crowd */
/** @typedef {{bounds: Area, marks: Mark[], crowds: Crowd[], chosen?: Mark}} Scene */

const dotRadius = 6, lineHeight = 14, longestCaption = 24;
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = "700 12px system-ui, sans-serif";

/** @param {string} name @param {Record<string, string | number>} attributes @param {...(Node | string)} children */
export function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.append(...children);
  return element;
}

/** Spells out control characters, as the server does on the rest of the page. @param {string} text */
function visible(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/** Keeps both ends, since ids tend to differ in their last characters. @param {string} text */
function shorten(text) {
  const all = [...visible(text)];
  return (all.length <= longestCaption ? all : [...all.slice(0, longestCaption - 9), "…", ...all.slice(-8)]).join("");
}

/** @param {Mark} m */
const moodOf = (m) => (m.dead ? "down" : m.player ? "player" : m.target ? "engaged" : "calm");

/** @param {Mark} m */
const doing = (m) => (m.state ?? "") + (m.target ? ` → ${m.target}` : "");

/** @param {Scene} scene @param {View} view @returns {Element[]} */
export function draw(scene, view) {
  const { chosen } = scene;
  /** @param {Mark} m */
  const rank = (m) => (m.id === chosen?.id ? 0 : m.player ? 1 : m.target ? 2 : 3);
  const marks = (chosen && !scene.marks.some((m) => m.id === chosen.id) ? [chosen, ...scene.marks] : [...scene.marks]).sort((a, b) => rank(a) - rank(b));
  const largest = Math.max(...scene.crowds.map((c) => c.count));
  return [
    ...grid(view, scene.crowds.length > 0),
    ...scene.crowds.map((c) => crowd(c, largest, view)),
    ...marks.flatMap((m) => aim(m, view)),
    ...marks.map((m) => dot(m, m.id === chosen?.id, view)).reverse(),
    ...captions(marks, view),
  ];
}

/** Squares have a round size, which the foot of the map gives. @param {View} view @param {boolean} crowded */
function grid(view, crowded) {
  const least = 50 * view.scale, power = 10 ** Math.floor(Math.log10(least));
  const side = power * ([1, 2, 5].find((n) => n * power >= least) ?? 10);
  const [left, bottom, right, top] = view.area();
  let d = "";
  for (let x = Math.ceil(left / side) * side; x <= right; x += side) d += `M${Math.round(view.pixel([x, 0])[0]) + 0.5} 0v${view.height}`;
  for (let y = Math.ceil(bottom / side) * side; y <= top; y += side) d += `M0 ${Math.round(view.pixel([0, y])[1]) + 0.5}h${view.width}`;
  const note = `A square is ${side.toLocaleString("en")} wide.${crowded ? " Zoom in for names." : ""}`;
  return [shape("path", { part: "grid", d }), shape("text", { part: "text", x: 8, y: view.height - 8 }, note)];
}

/** @param {Crowd} c @param {number} largest @param {View} view */
function crowd(c, largest, view) {
  const [cx, cy] = view.pixel(c.pos), mood = c.players ? "player" : c.targeting ? "engaged" : "calm";
  const title = `${c.count.toLocaleString("en")} ${c.players ? "player" : "NPC"}${c.count > 1 ? "s" : ""}${c.targeting ? `, ${c.targeting} with a target` : ""}`;
  return shape("circle", { part: `crowd ${mood}`, cx, cy, r: 3 + 6 * Math.sqrt(c.count / largest) }, shape("title", {}, title));
}

/** @param {Mark} m @param {View} view */
function aim(m, view) {
  if (!m.target_pos) return [];
  const [x1, y1] = view.pixel(m.pos), [x, y] = view.pixel(m.target_pos);
  // A dashed line that runs far off the map is slow to draw.
  const share = Math.min(1, (view.width + view.height) / Math.hypot(x - x1, y - y1));
  return [shape("line", { part: "aim", x1, y1, x2: x1 + (x - x1) * share, y2: y1 + (y - y1) * share })];
}

/** A player is a diamond and an NPC with a target has a ring, so that colour is not needed. @param {Mark} m @param {boolean} isChosen @param {View} view */
function dot(m, isChosen, view) {
  const mood = moodOf(m), r = dotRadius;
  const group = shape("g", { "data-id": m.id, transform: `translate(${view.pixel(m.pos)})` }, shape("title", {}, visible(`${m.id} ${doing(m)}`)));
  group.append(m.player ? shape("path", { part: `dot ${mood}`, d: `M0 ${-r - 2}L${r + 2} 0 0 ${r + 2} ${-r - 2} 0z` }) : shape("circle", { part: `dot ${mood}`, r }));
  if (isChosen || m.target) group.append(shape("circle", { part: `ring ${isChosen ? "chosen" : mood}`, r: r + 2.5 }));
  return group;
}

/** @param {Area} a @param {Area} b */
const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

/**
 * Gives each mark in turn the first place around it that covers no dot, no caption and no control.
 * A mark with no room for its name and state gets only its name, or else no caption.
 * @param {Mark[]} marks @param {View} view
 */
function captions(marks, view) {
  const gap = dotRadius + 5, pixels = marks.map((m) => view.pixel(m.pos));
  /** @type {Area[]} */
  const taken = pixels.map(([x, y]) => [x - dotRadius, y - dotRadius, x + dotRadius, y + dotRadius]);
  taken.push([view.width - 130, 0, view.width, 46], [0, view.height - 22, 330, view.height]);
  /** @param {Area} box */
  const free = (box) => box[0] >= 0 && box[1] >= 0 && box[2] <= view.width && box[3] <= view.height && !taken.some((other) => overlap(box, other));

  return marks.flatMap((m, i) => {
    const [x, y] = pixels[i], all = [m.id, doing(m)].filter(Boolean).map(shorten);
    // A caption keeps to the side that is away from a dot that touches its own, or else from its target.
    const other = pixels.find((p, j) => j !== i && Math.hypot(p[0] - x, p[1] - y) < gap) ?? (m.target_pos && view.pixel(m.target_pos));
    const leftFirst = other !== undefined && other[0] > x;
    for (const lines of [all, all.slice(0, 1)]) {
      const w = Math.max(...lines.map((line) => ruler.measureText(line).width)) + 4, h = lines.length * lineHeight + 2;
      const sides = [[x + gap, y - h / 2], [x - gap - w, y - h / 2]];
      const box = [...(leftFirst ? sides.reverse() : sides), [x - w / 2, y + gap], [x - w / 2, y - gap - h]]
        .map(([left, top]) => /** @type {Area} */ ([left, top, left + w, top + h])).find(free);
      if (!box) continue;
      taken.push(box);
      const [anchor, at] = box[0] > x ? ["start", box[0]] : box[2] < x ? ["end", box[2]] : ["middle", x];
      return lines.map((line, n) => shape("text", { part: n ? "text" : "text name", "text-anchor": anchor, x: at, y: box[1] + (n + 1) * lineHeight - 2 }, line));
    }
    return [];
  });
}
