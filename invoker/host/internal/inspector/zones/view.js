// The part of a zone that the map shows.

/** @typedef {[number, number]} Point */
/** @typedef {[number, number, number, number]} Area the least x and y, and then the greatest */

// The bounds of a view's scale, in the game's units to a pixel, and of its middle.
const minScale = 0.002, maxScale = 1e7, maxCoordinate = 1e9;

/** @param {number} n @param {number} least @param {number} most */
const clamp = (n, least, most) => Math.min(Math.max(n, least), most);

/** A View maps the game's x and y, with y up, to pixels. */
export class View {
  x = 0;
  y = 0;
  scale = 1;
  width = 1;
  height = 1;

  /** @param {number[]} position @returns {Point} */
  pixel([x, y]) {
    return [this.width / 2 + (x - this.x) / this.scale, this.height / 2 - (y - this.y) / this.scale];
  }

  /** @param {Point} pixel @returns {Point} */
  position([left, top]) {
    return [this.x + (left - this.width / 2) * this.scale, this.y - (top - this.height / 2) * this.scale];
  }

  /** @returns {Area} */
  area() {
    return [...this.position([0, this.height]), ...this.position([this.width, 0])];
  }

  /** @param {Area} area @param {number} margin in pixels */
  fit([left, bottom, right, top], margin) {
    this.x = (left + right) / 2;
    this.y = (bottom + top) / 2;
    this.scale = clamp(Math.max((right - left) / (this.width - 2 * margin), (top - bottom) / (this.height - 2 * margin)), minScale, maxScale);
  }

  /** Moves the drawing by some pixels. @param {number} right @param {number} down */
  pan(right, down) {
    this.x = clamp(this.x - right * this.scale, -maxCoordinate, maxCoordinate);
    this.y = clamp(this.y + down * this.scale, -maxCoordinate, maxCoordinate);
  }

  /** Enlarges the drawing, and keeps what is under a pixel there. @param {number} factor @param {Point} about */
  zoom(factor, about = [this.width / 2, this.height / 2]) {
    const kept = this.position(about);
    this.scale = clamp(this.scale / factor, minScale, maxScale);
    const [left, top] = this.pixel(kept);
    this.pan(about[0] - left, about[1] - top);
  }
}
