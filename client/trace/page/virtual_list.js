// A scrolling list that has elements only for the rows in view.

import {make} from './dom.js';

/** Also --row in page.css. */
export const ROW_HEIGHT = 20;
/** Firefox cannot make an element much higher. A longer list scrolls in larger strides. */
const MAX_HEIGHT = 16e6;

export class VirtualList {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.window = make('div', 'window');
    this.spacer = element.appendChild(make('div', 'spacer', this.window));
    this.count = 0;
    /** The index of the first row that has an element. */
    this.first = 0;
    /** @type {(index: number) => HTMLElement} */
    this.makeRow = () => make('div', 'row');
    element.addEventListener('scroll', () => this.draw());
    new ResizeObserver(() => this.draw()).observe(element);
  }

  /**
   * @param {number} count
   * @param {(index: number) => HTMLElement} makeRow
   */
  show(count, makeRow) {
    this.count = count;
    this.makeRow = makeRow;
    this.window.replaceChildren();
    this.spacer.style.height = `${Math.min(count * ROW_HEIGHT, MAX_HEIGHT)}px`;
    this.draw();
  }

  /** How many rows are in view. */
  get height() {
    return this.element.clientHeight / ROW_HEIGHT;
  }

  get pixelsPerRow() {
    if (this.count * ROW_HEIGHT <= MAX_HEIGHT) return ROW_HEIGHT;
    return (MAX_HEIGHT - this.element.clientHeight) / (this.count - this.height);
  }

  /** The row at the top, with its fraction. */
  get top() {
    return this.element.scrollTop / this.pixelsPerRow;
  }

  set top(index) {
    this.element.scrollTop = index * this.pixelsPerRow;
    this.draw();
  }

  /** Rows that stay keep their elements, and so the text that is selected in them. */
  draw() {
    const margin = 10;
    const {top, window: {children}} = this;
    const first = Math.max(0, Math.floor(top) - margin);
    const end = Math.min(this.count, Math.ceil(top + this.height) + margin);
    for (; this.first < first && children.length > 0; ++this.first) children[0].remove();
    while (children.length > 0 && this.first + children.length > end) {
      children[children.length - 1].remove();
    }
    if (children.length === 0) this.first = first;
    while (this.first > first) this.window.prepend(this.makeRow(--this.first));
    while (this.first + children.length < end) {
      this.window.append(this.makeRow(this.first + children.length));
    }
    this.window.style.marginTop = `${this.element.scrollTop + (first - top) * ROW_HEIGHT}px`;
  }

  /** @param {(element: Element, index: number) => void} visit */
  forEachRow(visit) {
    [...this.window.children].forEach((element, i) => visit(element, this.first + i));
  }

  /**
   * The index of the row that `target` is in, or -1.
   * @param {EventTarget | null} target
   */
  indexOf(target) {
    const at = [...this.window.children].findIndex(
        (row) => target instanceof Node && row.contains(target));
    return at < 0 ? -1 : this.first + at;
  }

  /**
   * Scrolls to a row, unless it is in view. One that is near comes in at the edge.
   * @param {number} index
   */
  reveal(index) {
    const above = this.top - index;
    const below = index + 1 - (this.top + this.height);
    if (Math.max(above, below) > 3) {
      this.top = index - Math.floor(this.height / 3);
    } else if (above > 0 || below > 0) {
      this.top = above > 0 ? index : this.top + below;
    }
  }
}
