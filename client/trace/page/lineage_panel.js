// What the selected op came from, and what it became.

import {formatAddress} from './address.js';
import {byId, make, setName} from './dom.js';
import {Lineage} from './lineage.js';

const MAX_CHANGES_SHOWN = 300;

export class LineagePanel {
  /**
   * @param {import('./data.js').Trace} trace
   * @param {import('./panes.js').Panes} panes
   */
  constructor(trace, panes) {
    this.trace = trace;
    this.panes = panes;
    this.numbers = new Set(trace.rows.map(({step}) => step?.number));
    /** @type {Promise<Lineage> | undefined} Unpacked at the first click. */
    this.loading = undefined;
    this.turn = 0;
  }

  hide() {
    ++this.turn;
    byId('lineage').hidden = true;
    this.panes.setStyle('related', () => false);
  }

  /**
   * @param {number} step
   * @param {number} side
   * @param {number} line
   */
  async show(step, side, line) {
    const turn = ++this.turn;
    const {diff} = this.panes;
    const ops = diff.opsOn(side, line);
    byId('lineage').hidden = false;
    setName(byId('lineage-title'), diff.texts[side][line].trim().slice(0, 1000));
    if (ops.length === 0) {
      this.panes.setStyle('related', () => false);
      byId('story').replaceChildren(make('p', '', diff.listings[side].ops.length > 0 ?
          'No op starts on this line.' : 'This toolchain does not say which op became which.'));
      return;
    }
    const lineage = await (this.loading = this.loading ?? Lineage.load());
    if (turn !== this.turn) return;
    const past = lineage.ancestry(ops[0]);
    const {family, changes} = lineage.follow(ops);
    const related = diff.linesOfOps(new Set([...past, ...family]));
    this.panes.setStyle('related', (at, other) => related[at].has(other));

    const entries = past.flatMap((op) => this.birth(lineage, op));
    for (const {group, verb, ops: subjects, results} of changes.slice(0, MAX_CHANGES_SHOWN)) {
      entries.push(this.entry(
          group, ...this.counts(lineage, subjects, group.owner.step), ` ${verb} `,
          ...this.counts(lineage, results, group.owner.step)));
    }
    if (changes.length > MAX_CHANGES_SHOWN) {
      entries.push(make('div', 'entry', make('span', 'when'),
          make('span', 'what', `and ${changes.length - MAX_CHANGES_SHOWN} more changes`)));
    }
    const left = this.counts(lineage, [...family].filter((op) => !lineage.removed[op]), -1);
    entries.push(make('div', 'entry',
        make('span', 'when', this.trace.succeeded ? 'at the end' : 'when the job stopped'),
        make('span', 'what', ...left.length > 0 ? left : ['nothing'])));
    for (const entry of entries) entry.classList.toggle('now', entry.dataset.step === `${step}`);
    byId('story').replaceChildren(...entries);
    byId('story').scrollTop = 0;
    const now = entries.find((entry) => entry.classList.contains('now'));
    if (now && now.offsetTop + now.offsetHeight > byId('story').clientHeight) {
      byId('story').scrollTop = now.offsetTop - byId('story').clientHeight / 2;
    }
  }

  /**
   * @param {Lineage} lineage
   * @param {number} op
   */
  birth(lineage, op) {
    const group = lineage.made[op];
    if (!group) return [];
    const {step, file} = group.owner;
    const line = lineage.inputLines[op];
    const source = lineage.sources[op];
    const origin = source ? ` made from ${lineage.nameOf(source)}` :
        line ? ` at ${file}:${line}` : group.lines.length > 0 ? '' : ' made from no known op';
    return [this.entry(group, ...this.counts(lineage, [op], step), origin)];
  }

  /**
   * @param {import('./lineage.js').Group} group
   * @param {...(Node | string)} what
   */
  entry({owner, pattern}, ...what) {
    const by = pattern ? [make('span', 'pattern', ` by ${pattern}`)] : [];
    const element = make(
        'div', 'entry', setName(make('span', 'when'), `${owner.step} ${owner.label}`),
        make('span', 'what', ...what, ...by));
    element.dataset.step = `${owner.step}`;
    return element;
  }

  /**
   * Such as "2 cf.br, arith.addi". Each leads to the first such op in `step`, if the page has that.
   * @param {Lineage} lineage
   * @param {Iterable<number>} ops
   * @param {number} step
   */
  counts(lineage, ops, step) {
    /** @type {Map<string, {count: number, op: number}>} */
    const byName = new Map();
    for (const op of [...ops].sort((a, b) => a - b)) {
      const tally = byName.get(lineage.nameOf(op)) ?? {count: 0, op};
      byName.set(lineage.nameOf(op), tally);
      ++tally.count;
    }
    return [...byName]
        .sort(([, a], [, b]) => b.count - a.count)
        .flatMap(([name, {count, op}], i) => {
          const element = make(
              this.numbers.has(step) ? 'a' : 'span', 'op', count > 1 ? `${count} ${name}` : name);
          if (this.numbers.has(step))
            element.setAttribute('href', formatAddress({step: `${step}`, op}));
          return i === 0 ? [element] : [', ', element];
        });
  }
}
