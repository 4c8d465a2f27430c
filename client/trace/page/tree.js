// The tree of steps. It is one stop for Tab, and the arrow keys move in it.

import {byId, formatTime, make, setName} from './dom.js';
import {VirtualList} from './virtual_list.js';

/** @typedef {import('./data.js').Row} Row */

export class Tree {
  /** @param {Row[]} rows */
  constructor(rows) {
    this.rows = rows;
    this.list = new VirtualList(byId('tree'));
    this.shown = rows;
    /** @type {Row | undefined} */
    this.chosen = undefined;
  }

  /**
   * Shows the steps that are left, with the rows that they are under.
   * @param {string} search
   * @param {boolean} hidesUnchanged
   */
  filter(search, hidesUnchanged) {
    const words = search.toLowerCase().split(/\s+/);
    let openDepth = 0;
    this.shown = [...this.rows].reverse().filter(({depth, label, step}) => {
      const text = step ? `${label} ${step.op} ${step.changes} ${step.trouble}`.toLowerCase() : '';
      const isWanted = step && words.every((word) => text.includes(word)) &&
          (!hidesUnchanged || step.changed || step.trouble || step.isInput);
      if (!isWanted && depth >= openDepth) return false;
      openDepth = depth;
      return true;
    }).reverse();
    byId('no-steps').textContent = this.shown.length > 0 ? '' :
        this.rows.length === 0 ? 'The job ended before its first pass.' :
        `No step ${hidesUnchanged ? 'that changed the IR ' : ''}matches “${search.trim()}”.`;
    this.list.show(this.shown.length, (index) => this.makeRow(this.shown[index]));
  }

  /** @param {Row} row */
  makeRow(row) {
    const {step} = row;
    const label = setName(make('span', 'label'), row.label);
    // The ops of a script all start alike, and the tree is narrow.
    if (step) label.textContent = row.label.replace(/^transform\.(\w+\.)*/, '');
    label.style.paddingLeft = `${row.depth * 12}px`;
    if (!step) return make('div', 'row', make('span', 'number'), label);
    if (!step.changed && !step.isInput && !step.trouble) label.classList.add('unchanged');
    const growth = step.isInput || step.opsAfter === 0 ? 0 : step.opsAfter - step.opsBefore;
    const note = step.trouble ? make('span', 'trouble', step.trouble) :
        make('span', growth > 0 ? 'more' : 'fewer', growth > 0 ? `+${growth}` : `${growth || ''}`);
    const link = make('a', 'row', make('span', 'number', `${step.number}`), label, note,
        make('span', 'time', step.micros > 0 ? formatTime(step.micros) : ''));
    link.id = `step-${step.number}`;
    link.tabIndex = -1;
    link.setAttribute('href', `#step=${step.number}`);
    link.setAttribute('role', 'option');
    this.markIfChosen(link, row);
    return link;
  }

  /**
   * @param {Element} element
   * @param {Row} row
   */
  markIfChosen(element, row) {
    element.classList.toggle('chosen', row === this.chosen);
    if (row.step) element.setAttribute('aria-selected', `${row === this.chosen}`);
  }

  /** @param {Row | undefined} row */
  choose(row) {
    this.chosen = row;
    this.list.forEachRow((element, index) => this.markIfChosen(element, this.shown[index]));
    byId('tree').setAttribute('aria-activedescendant', `step-${row?.step?.number}`);
    if (row && this.shown.includes(row)) this.list.reveal(this.shown.indexOf(row));
  }

  /**
   * The number of the shown step that is so many from the chosen one, or as far as there are any.
   * @param {number} distance
   */
  stepAt(distance) {
    const from = this.chosen?.step?.number ?? -1;
    const beyond = this.shown.filter(({step}) => step && (step.number - from) * distance > 0);
    if (distance < 0) beyond.reverse();
    return beyond[Math.min(Math.abs(distance), beyond.length) - 1]?.step?.number;
  }
}
