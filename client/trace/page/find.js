// Finds text in the panes, and marks it.

import {byId} from './dom.js';
import {escapeAsMlir} from './highlight.js';

/** @typedef {import('./highlight.js').Span & {row: number, side: number}} Match */

const MAX_MATCHES = 200000;

export class Finder {
  /** @param {import('./panes.js').Panes} panes */
  constructor(panes) {
    this.panes = panes;
    /** @type {string[]} What is looked for, as it was typed and as MLIR prints it. */
    this.needles = [];
    /** @type {Match[]} */
    this.matches = [];
    /** @type {Match | undefined} */
    this.current = undefined;
    panes.marksOf = (side, row) => this.matchesIn(side, row);
  }

  /**
   * @param {number} side
   * @param {number} row
   * @return {Match[]}
   */
  matchesIn(side, row) {
    const {current} = this;
    const text = this.panes.diff.text(side, row);
    const needle = this.needles.find((spelling) => text.includes(spelling));
    const matches = [];
    for (let end = 0, start = 0; needle && (start = text.indexOf(needle, end)) >= 0;) {
      end = start + needle.length;
      const isCurrent = current?.row === row && current.side === side && current.start === start;
      matches.push({row, side, start, end, kind: isCurrent ? 'current' : ''});
    }
    return matches;
  }

  /**
   * Looks for `needle` in the panes' diff, without going anywhere.
   * @param {string} needle
   */
  search(needle) {
    const {diff} = this.panes;
    this.needles = needle ? [...new Set([needle, escapeAsMlir(needle)])] : [];
    this.matches = [];
    this.current = undefined;
    for (let row = 0; needle && row < diff.rows && this.matches.length < MAX_MATCHES; ++row) {
      const after = this.matchesIn(1, row);
      // A line that is on both sides counts once.
      const isTwice = diff.sides.length === 1 || (after.length > 0 && diff.kind(row) !== 'edited');
      for (const match of isTwice ? after : this.matchesIn(0, row).concat(after))
        this.matches.push(match);
    }
    this.report();
  }

  /**
   * Goes to the next match, or at first to the nearest one from the top of the view.
   * @param {number} direction 1 or -1.
   */
  next(direction) {
    const {matches, current, panes} = this;
    if (matches.length === 0) return;
    const {row} = panes.scroll;
    const index = current ? matches.indexOf(current) + direction :
        matches.filter((match) => match.row < row).length + Math.min(direction, 0);
    this.goTo((index + matches.length) % matches.length);
  }

  /** @param {number} index */
  goTo(index) {
    const match = this.current = this.matches[index];
    if (match) this.panes.reveal(match.row, match.start);
    this.report();
    const mark = document.querySelector('mark.current');
    if (mark) this.panes.revealSideways(match.side, mark);
  }

  report() {
    const {matches, current} = this;
    const count = `${matches.length}${matches.length >= MAX_MATCHES ? ' or more' : ''}`;
    const place = current ? `${matches.indexOf(current) + 1} of ${count}` : `${count} found`;
    const answer = matches.length > 0 ? place : 'not found';
    byId('found').textContent = this.needles.length > 0 ? answer : '';
    this.panes.redraw();
  }
}
