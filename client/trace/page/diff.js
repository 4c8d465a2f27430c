// The IR before and after one step, as rows. Side 0 is before, and side 1 after. A step with only
// one text has it on both. Rows and lines count from 0 here, and -1 is none.

import {linesOf, listingOf, unpack} from './data.js';

/** The bits of a row's code, as RowsData() in page_data.cc sets them. */
const ROW_KINDS = ['same', 'changed', 'edited', 'moved'];
const HAS_SIDE = [4, 8];
const STARTS_GROUP = 16;

export class Diff {
  /** @param {import('./data.js').Step} step */
  static async of(step) {
    const [before, after] = step.texts;
    const [oldOps, newOps] = step.listings;
    const [texts, listings, runs] = await Promise.all([
      Promise.all([before || after, after || before].map(linesOf)),
      Promise.all([oldOps || newOps, newOps || oldOps].map(listingOf)),
      step.rows ? unpack(step.rows).json() : null,
    ]);
    return new Diff(texts, listings, runs);
  }

  /**
   * @param {string[][]} texts
   * @param {import('./data.js').Listing[]} listings
   * @param {number[] | null} runs Pairs of a code and a number of rows.
   */
  constructor(texts, listings, runs) {
    this.texts = texts;
    this.listings = listings;
    /** The sides that are shown. */
    this.sides = runs ? [0, 1] : [1];
    runs = runs || [HAS_SIDE[0] | HAS_SIDE[1], texts[1].length];
    /** @type {number[]} */
    this.codes = [];
    for (let i = 0; i < runs.length; i += 2) {
      for (let n = 0; n < runs[i + 1]; ++n) this.codes.push(runs[i]);
    }
    this.rowOfLine = texts.map((lines) => new Int32Array(lines.length));
    this.lineOfRow = HAS_SIDE.map((bit, side) => {
      let line = 0;
      return this.codes.map((code, row) => {
        if (code & bit) this.rowOfLine[side][line] = row;
        return code & bit ? line++ : -1;
      });
    });
    /** The rows at which a change starts. */
    this.changes = [...this.codes.keys()].filter((row) => this.kind(row) !== 'same' &&
        (row === 0 || this.kind(row - 1) !== this.kind(row) || this.startsGroup(row)));
  }

  get rows() {
    return this.codes.length;
  }

  /** @param {number} row */
  kind(row) {
    return ROW_KINDS[this.codes[row] % ROW_KINDS.length];
  }

  /** @param {number} row */
  startsGroup(row) {
    return (this.codes[row] & STARTS_GROUP) !== 0;
  }

  /**
   * @param {number} side
   * @param {number} row
   */
  text(side, row) {
    return this.texts[side][this.lineOfRow[side][row]] ?? '';
  }

  /** The row of the first change, or else of the first other name. */
  firstChange() {
    return this.changes[0] ??
        Math.max(this.texts[0].findIndex((line, i) => line !== this.texts[1][i]), 0);
  }

  /**
   * The op that starts on a line, and then those in it that are not printed.
   * @param {number} side
   * @param {number} line
   */
  opsOn(side, line) {
    const {ops, lines} = this.listings[side];
    return ops.filter((_, i) => lines[i] === line + 1);
  }

  /**
   * Where an op is after the step, or else before it.
   * @param {number} op
   */
  placeOf(op) {
    for (const side of [1, 0]) {
      const {ops, lines} = this.listings[side];
      const index = ops.indexOf(op);
      if (index >= 0) return {side: this.sides.includes(side) ? side : 1, line: lines[index] - 1};
    }
    return null;
  }

  /**
   * For each side, the lines of these ops.
   * @param {Set<number>} wanted
   */
  linesOfOps(wanted) {
    return this.listings.map(({ops, lines}) =>
      new Set(lines.filter((_, i) => wanted.has(ops[i])).map((line) => line - 1)));
  }
}
