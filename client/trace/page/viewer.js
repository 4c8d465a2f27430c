// Makes the page show a View, and keeps the address in step with it.

import {NO_SELECTION, parseAddress, writeAddress} from './address.js';
import {drawChart, markColumn} from './chart.js';
import {Diff} from './diff.js';
import {byId, inputById} from './dom.js';
import {Finder} from './find.js';
import {LineagePanel} from './lineage_panel.js';
import {Panes} from './panes.js';
import {describeJob, describeStep, noSuchStep, showMessages} from './report.js';
import {Tree} from './tree.js';

export class Viewer {
  /** @param {import('./data.js').Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.tree = new Tree(trace.rows);
    this.panes = new Panes();
    this.finder = new Finder(this.panes);
    this.panel = new LineagePanel(trace, this.panes);
    this.view = parseAddress('');
    /** @type {import('./data.js').Step | undefined} The one in the panes. */
    this.step = undefined;
    /** What the tree, the finder and the selection were last given. */
    this.applied = {filter: '', find: '', selection: ''};
    this.turn = 0;
    /** @type {import('./address.js').Scroll | null} That of the view which is being rendered. */
    this.comingScroll = null;
    describeJob(trace);
    drawChart(trace.chart);
  }

  /** Shows what the address says, scrolled as it was left. */
  followAddress() {
    this.view = parseAddress(location.hash);
    return this.render(history.state, true);
  }

  /**
   * @param {Partial<import('./address.js').View>} change
   * @param {boolean} [isSmall] Whether Back may skip the view that is left.
   */
  go(change, isSmall = false) {
    const view = {...this.view, step: this.view.step || `${this.step?.number ?? ''}`, ...change};
    const isNew = !isSmall && JSON.stringify(view) !== JSON.stringify(this.view);
    if (isNew) this.remember();
    this.view = view;
    // The browser allows only so many changes, and a held key makes more.
    if (isNew) writeAddress(view, null, true);
    return this.render(null);
  }

  /**
   * @param {number | undefined} step
   * @param {boolean} [isSmall]
   */
  goToStep(step, isSmall) {
    if (step !== undefined) this.go({step: `${step}`, ...NO_SELECTION}, isSmall);
  }

  /** The selected lines, counted from 0. */
  get selection() {
    const {side, line, to} = this.view;
    const {diff} = this.panes;
    const index = side === 'before' && diff.sides.length > 1 ? 0 : 1;
    if (line === 0 || Math.max(line, to) > diff.texts[index].length) return null;
    const cursor = (to || line) - 1;
    return {
      side: index,
      anchor: line - 1,
      cursor,
      first: Math.min(line - 1, cursor),
      last: Math.max(line - 1, cursor)
    };
  }

  /**
   * @param {number} side
   * @param {number} line
   * @param {{extend?: boolean, isSmall?: boolean}} how
   */
  select(side, line, {extend, isSmall}) {
    const {selection} = this;
    const anchor = extend && selection?.side === side ? selection.anchor : line;
    return this.go(
        {side: side === 0 ? 'before' : '', line: anchor + 1, to: anchor === line ? 0 : line + 1},
        isSmall);
  }

  /** Notes the view in the browser's history, with how far it is scrolled. */
  remember() {
    const isBusy = 'busy' in document.body.dataset;
    writeAddress(this.view, isBusy ? this.comingScroll : this.panes.scroll, false);
  }

  /** The step in the address, or else the failing one, or the first that did anything. */
  wantedRow() {
    const {rows, failingStep} = this.trace;
    if (this.view.step) return rows.find(({step}) => `${step?.number}` === this.view.step);
    return rows.find(({step}) => step?.number === failingStep) ||
        rows.find(({step}) => step?.changed) || rows.find(({step}) => step);
  }

  /**
   * @param {import('./address.js').Scroll | null} scroll
   * @param {boolean} [isLink] Whether the view is from the address.
   */
  async render(scroll, isLink = false) {
    const turn = ++this.turn;
    this.comingScroll = scroll;
    document.body.dataset.busy = '';
    this.applySettings();
    const row = this.wantedRow();
    const step = row?.step ?? undefined;
    if (row !== this.tree.chosen) this.tree.choose(row);
    markColumn(step);
    const isRefused = !step && this.trace.rows.length > 0;
    byId('notice').textContent = isRefused ? noSuchStep(this.trace, this.view.step) : '';
    document.body.classList.toggle('refused', isRefused);
    document.body.classList.toggle('stepless', !step);

    const isOther = step !== this.step;
    if (row && step) describeStep(row.label, step);
    if (step && isOther) {
      // While a key is held, the steps on the way are not unpacked.
      if (this.step) await new Promise((resume) => setTimeout(resume, 20));
      const diff = turn === this.turn && await Diff.of(step);
      if (!diff || turn !== this.turn) return;
      this.showDiff(step, diff);
    }
    this.step = step;
    if (step) await this.showPlace(step, isOther, scroll, isLink);
    else this.panel.hide();
    if (turn === this.turn) this.finishRendering();
  }

  finishRendering() {
    document.body.dataset.step = `${this.step?.number ?? ''}`;
    delete document.body.dataset.busy;
    dispatchEvent(new Event('shown'));
  }

  applySettings() {
    const {search, hide, find, wrap} = this.view;
    if (inputById('search').value !== search) inputById('search').value = search;
    if (inputById('find').value !== find) inputById('find').value = find;
    inputById('hide').checked = hide > 0;
    inputById('wrap').checked = wrap > 0;
    this.panes.setWrapping(wrap > 0);
    if (this.applied.filter !== `${hide} ${search}`) this.tree.filter(search, hide > 0);
    this.applied.filter = `${hide} ${search}`;
  }

  /**
   * @param {import('./data.js').Step} step
   * @param {Diff} diff
   */
  showDiff(step, diff) {
    const {panes} = this;
    showMessages(this.trace, step, diff);
    panes.show(diff);
    const errors = step.messages.filter(({op, isError}) => op && isError).map(({op}) => op);
    const blamed = diff.linesOfOps(new Set(errors));
    panes.setStyle('blamed', (side, line) => blamed[side].has(line));
    const place = diff.placeOf(errors[0]);
    panes.goTo(place ? diff.rowOfLine[place.side][place.line] : diff.firstChange());
  }

  /**
   * Shows what is found and what is selected in the step.
   * @param {import('./data.js').Step} step
   * @param {boolean} isOther Whether the step is new in the panes.
   * @param {import('./address.js').Scroll | null} scroll
   * @param {boolean} isLink
   */
  async showPlace(step, isOther, scroll, isLink) {
    const {panes, applied} = this;
    const {diff} = panes;
    if (isOther || applied.find !== this.view.find) this.finder.search(this.view.find);
    applied.find = this.view.find;

    const place = this.view.op ? diff.placeOf(this.view.op) : null;
    if (place) {
      this.view = {
        ...this.view,
        ...NO_SELECTION,
        side: place.side === 0 ? 'before' : '',
        line: place.line + 1
      };
    }
    const {selection, view} = this;
    if (view.op) byId('notice').textContent = 'That op is not in the IR of this step.';
    if (view.line && !selection) {
      byId('notice').textContent = `There is no line ${Math.max(view.line, view.to)} in this step.`;
    }
    const hasMoved = isOther || place !== null || applied.selection !== JSON.stringify(selection);
    applied.selection = JSON.stringify(selection);
    panes.setStyle('selected', (side, line) =>
      side === selection?.side && line >= selection.first && line <= selection.last);
    const story = !selection ?
        this.panel.hide() :
        hasMoved && this.panel.show(step.number, selection.side, selection.anchor);
    if (scroll) {
      panes.scroll = scroll;
    } else if (selection && hasMoved) {
      const row = diff.rowOfLine[selection.side][selection.cursor];
      if (isOther) panes.goTo(row);
      else panes.reveal(row);
    } else if (isLink && !selection) {
      this.finder.goTo(0);
    }
    await story;
  }
}
