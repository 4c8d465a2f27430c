// The two panes that show a Diff, and scroll together. A row of the diff takes several strips of
// the lists where a line is wrapped.

import {Diff} from './diff.js';
import {byId, make} from './dom.js';
import {compareTokens, highlight} from './highlight.js';
import {VirtualList} from './virtual_list.js';

/** @typedef {import('./highlight.js').Span} Span */

/** A longer line is wrapped in any case, since an element's width has a limit. */
const MAX_COLUMNS = 50000;
/** The width of .code .number in page.css, with its margin. */
const GUTTER_COLUMNS = 8;
const CONTEXT_ROWS = 5;

export class Panes {
  constructor() {
    this.lists = [new VirtualList(byId('before')), new VirtualList(byId('after'))];
    this.diff = new Diff([[], []], [], null);
    this.wraps = false;
    this.columns = MAX_COLUMNS;
    /** The first strip of each row, and then the number of strips. */
    this.strips = new Int32Array(1);
    /** @type {Record<string, (side: number, line: number) => boolean>} By the class it gives. */
    this.styles = {};
    /** @type {(side: number, row: number) => Span[]} */
    this.marksOf = () => [];
    /** @type {{row: number, tokens: Span[]}[]} For each side, of the row that was last drawn. */
    this.lastTokens = [];
    /** The change that was last gone to, which the end of the text may keep from the top. */
    this.lastChange = {row: 0, top: 0};

    // Passing a pane's echo back would stop the smooth scrolling of the pane that leads.
    const placeOf = (/** @type {HTMLElement} */ pane) => `${pane.scrollLeft} ${pane.scrollTop}`;
    const echoes = ['', ''];
    this.lists.forEach(({element}, side) => element.addEventListener('scroll', () => {
      if (placeOf(element) === echoes[side] || this.diff.sides.length === 1) return;
      const other = this.lists[1 - side].element;
      other.scrollTo(element.scrollLeft, element.scrollTop);
      echoes[side] = '';
      echoes[1 - side] = placeOf(other);
    }));
    new ResizeObserver(() => this.setWrapping(this.wraps)).observe(byId('after'));
  }

  /** @param {Diff} diff */
  show(diff) {
    this.diff = diff;
    byId('left').hidden = diff.sides.length === 1;
    this.layOut();
  }

  /** @param {boolean} wraps */
  setWrapping(wraps) {
    this.wraps = wraps;
    if (this.wantedColumns() === this.columns) return;
    const {row} = this.scroll;
    this.layOut();
    this.scroll = {row, left: 0};
  }

  get columnWidth() {
    return byId('ruler').getBoundingClientRect().width / 100;
  }

  /** How many columns of text are in view. */
  get width() {
    return Math.max(
        Math.floor(this.lists[1].element.clientWidth / this.columnWidth) - GUTTER_COLUMNS - 1, 10);
  }

  wantedColumns() {
    return this.wraps ? this.width : MAX_COLUMNS;
  }

  layOut() {
    const {diff} = this;
    this.columns = this.wantedColumns();
    this.strips = new Int32Array(diff.rows + 1);
    let longest = 0;
    for (let row = 0; row < diff.rows; ++row) {
      const length = Math.max(diff.text(0, row).length, diff.text(1, row).length, 1);
      longest = Math.max(longest, length);
      this.strips[row + 1] = this.strips[row] + Math.ceil(length / this.columns);
    }
    // With room for the rounding of each token's width.
    const width = Math.min(longest, this.columns) * 1.002 + GUTTER_COLUMNS + 2;
    for (const {spacer} of this.lists) spacer.style.width = this.wraps ? '' : `${width}ch`;
    this.redraw();
  }

  redraw() {
    this.lastTokens = [];
    this.lists.forEach(
        (list, side) => list.show(
            this.diff.sides.includes(side) ? this.strips[this.diff.rows] : 0,
            (strip) => this.makeStrip(side, strip)));
  }

  /** @param {number} strip */
  rowOf(strip) {
    let low = 0;
    for (let high = this.diff.rows; high - low > 1;) {
      const middle = (low + high) >> 1;
      if (this.strips[middle] <= strip) low = middle;
      else high = middle;
    }
    return low;
  }

  /**
   * @param {number} side
   * @param {number} strip
   */
  makeStrip(side, strip) {
    const {diff} = this;
    const row = this.rowOf(strip);
    const line = diff.lineOfRow[side][row];
    const start = (strip - this.strips[row]) * this.columns;
    const kind = diff.kind(row);
    const look = line < 0 ? 'gap' : kind === 'edited' ? ['removed', 'added'][side] : kind;
    const element = make(
        'div', `row ${look}`, make('span', 'number', line < 0 || start > 0 ? '' : `${line + 1}`));
    element.classList.toggle('starts', start === 0 && diff.startsGroup(row));
    if (line < 0) return element;
    if (kind === 'moved') element.title = 'Moved. Select it to see from where, or to where.';
    const text = diff.text(side, row);
    if (this.lastTokens[side]?.row !== row) {
      const isPair = kind === 'same' || kind === 'changed';
      this.lastTokens[side] = {
        row,
        tokens: compareTokens(text, isPair ? diff.text(1 - side, row) : text)
      };
    }
    element.append(make('span', 'text', ...highlight(
        text, this.lastTokens[side].tokens, this.marksOf(side, row), start, start + this.columns)));
    this.applyStyles(element, side, line);
    return element;
  }

  /**
   * @param {Element} element
   * @param {number} side
   * @param {number} line
   */
  applyStyles(element, side, line) {
    for (const [name, applies] of Object.entries(this.styles)) {
      element.classList.toggle(name, line >= 0 && applies(side, line));
    }
  }

  /**
   * Gives the class `name` to the lines that `applies` accepts, and to no others.
   * @param {string} name
   * @param {(side: number, line: number) => boolean} applies
   */
  setStyle(name, applies) {
    this.styles[name] = applies;
    this.lists.forEach((list, side) => list.forEachRow((element, strip) =>
      this.applyStyles(element, side, this.diff.lineOfRow[side][this.rowOf(strip)])));
  }

  /** @return {import('./address.js').Scroll} */
  get scroll() {
    const list = this.lists[1];
    return {row: this.rowOf(Math.round(list.top)), left: list.element.scrollLeft};
  }

  set scroll({row, left}) {
    for (const list of this.lists) {
      list.element.scrollLeft = left;
      list.top = this.strips[Math.min(Math.max(row, 0), this.diff.rows)];
    }
  }

  /** @param {number} row */
  goTo(row) {
    this.scroll = {
      row: row - (this.wraps ? 1 : Math.min(CONTEXT_ROWS, Math.floor(this.lists[1].height / 3))),
      left: 0
    };
    this.reveal(row);
    this.lastChange = {row, top: this.lists[1].top};
  }

  /**
   * Scrolls up or down no more than it takes to have a column of a row in view.
   * @param {number} row
   */
  reveal(row, column = 0) {
    const [other, list] = this.lists;
    list.reveal(this.strips[row] + Math.floor(column / this.columns));
    other.top = list.top;
  }

  /**
   * Scrolls on through a wrapped row that runs out of the view. False if it does not.
   * @param {number} row
   * @param {number} distance In strips.
   */
  scrollWithin(row, distance) {
    const {top, height} = this.lists[1];
    const [first, end] = [this.strips[row], this.strips[row + 1]];
    const hidden = distance > 0 ? end - top - height : top - first;
    if (distance === 0 || hidden < 1 || end <= top || first >= top + height) return false;
    const move = Math.sign(distance) * Math.min(Math.abs(distance), Math.ceil(hidden));
    for (const list of this.lists) list.top = top + move;
    return true;
  }

  /**
   * It is measured, since browsers round the width of each token.
   * @param {number} side
   * @param {Element} part Of a row that is in view.
   */
  revealSideways(side, part) {
    const pane = this.lists[side].element;
    const {left, width} = part.getBoundingClientRect();
    const start = left - pane.getBoundingClientRect().left - GUTTER_COLUMNS * this.columnWidth;
    const room = this.width * this.columnWidth - width;
    if (start >= 0 && start <= room) return;
    const offset = pane.scrollLeft + start;
    const scrollLeft = offset <= room ? 0 : offset - Math.max(room / 2, 0);
    for (const {element} of this.lists) element.scrollLeft = scrollLeft;
  }

  /** @param {number} direction 1 or -1. */
  scrollSideways(direction) {
    const left = this.lists[1].element.scrollLeft + direction * this.width * this.columnWidth / 2;
    for (const {element} of this.lists) element.scrollLeft = left;
  }

  /**
   * Returns the row that it went to, if there is a change that way.
   * @param {number} direction 1 or -1.
   */
  goToChange(direction) {
    const from = this.lists[1].top === this.lastChange.top ? this.lastChange.row : this.scroll.row;
    const beyond = this.diff.changes.filter((row) => (row - from) * direction > 0);
    const row = beyond[direction > 0 ? 0 : beyond.length - 1];
    if (row !== undefined) this.goTo(row);
    return row;
  }
}
