// Which op became which, over the whole trace. server/explain/line_history.cc follows ops by the
// same rules.

import {addUp, unpack} from './data.js';

/** @typedef {{step: number, label: string, file: string, groups: Group[]}} StepLineage */
/**
 * @typedef {object} Group As an OpGroup.
 * @property {'made' | 'removed' | 'changed'} kind
 * @property {string} name
 * @property {string} pattern
 * @property {number[]} ops
 * @property {number[]} others Their sources, or their replacements.
 * @property {number[]} lines In the input.
 * @property {StepLineage} owner
 */
/**
 * @typedef {object} Change What one pattern did in one step to the followed ops of one name.
 * @property {Group} group
 * @property {string} verb
 * @property {Set<number>} ops
 * @property {Set<number>} results
 */

export class Lineage {
  static async load() {
    return new Lineage(await unpack('history').json());
  }

  /** @param {StepLineage[]} steps */
  constructor(steps) {
    const groups =
        steps.flatMap((owner) => owner.groups.map((group) => Object.assign(group, {owner})));
    let size = 1;
    for (const {ops, others, lines} of groups) {
      [ops, others, lines].forEach(addUp);
      size = others.reduce(
          (most, op) => Math.max(most, op + 1), Math.max(size, ops[ops.length - 1] + 1));
    }
    // All are by op.
    /** @type {(Group | undefined)[]} */
    this.made = new Array(size);
    /** @type {(Group | undefined)[]} */
    this.removed = new Array(size);
    this.sources = new Int32Array(size);
    this.replacements = new Int32Array(size);
    this.inputLines = new Int32Array(size);
    this.firstProducts = new Int32Array(size);
    this.nextProducts = new Int32Array(size);
    /** @type {Map<number, Group[]>} */
    this.changes = new Map();
    for (const group of groups) group.ops.forEach((op, i) => this.add(group, op, i));
  }

  /**
   * @param {Group} group
   * @param {number} op
   * @param {number} index
   */
  add(group, op, index) {
    const other = group.others[index] ?? 0;
    if (group.kind === 'changed') {
      this.changes.set(op, [...this.changes.get(op) ?? [], group]);
    } else if (group.kind === 'removed') {
      this.removed[op] = group;
      this.replacements[op] = other;
    } else {
      this.made[op] = group;
      this.sources[op] = other;
      this.inputLines[op] = group.lines[index] ?? 0;
      this.nextProducts[op] = this.firstProducts[other];
      this.firstProducts[other] = op;
    }
  }

  /** @param {number} op */
  nameOf(op) {
    return this.made[op]?.name ?? '(unknown)';
  }

  /**
   * `op` and what it came from, the earliest first.
   * @param {number} op
   */
  ancestry(op) {
    const ops = new Set();
    for (let at = op; at && !ops.has(at); at = this.sources[at]) ops.add(at);
    return /** @type {number[]} */ ([...ops].reverse());
  }

  /**
   * What became of `first`: the changes in order, and all the ops that they lead to.
   * @param {number[]} first
   */
  follow(first) {
    /** @type {Map<string, Change>} */
    const changes = new Map();
    const family = new Set(first);
    for (const op of family) {
      const note = (/** @type {Group} */ group, /** @type {string} */ verb, result = 0) => {
        const key = `${group.owner.step} ${verb} ${this.nameOf(op)} ${group.pattern}`;
        const change = changes.get(key) ?? {group, verb, ops: new Set(), results: new Set()};
        changes.set(key, change);
        change.ops.add(op);
        if (result) change.results.add(result);
      };
      for (const group of this.changes.get(op) ?? []) note(group, 'changed in place');
      const end = this.removed[op];
      let hasBecome = false;
      for (let product = this.firstProducts[op]; product; product = this.nextProducts[product]) {
        const group = /** @type {Group} */ (this.made[product]);
        const isEnd = group.owner === end?.owner;
        note(group, isEnd ? 'became' : 'gave rise to', product);
        hasBecome = hasBecome || isEnd;
        family.add(product);
      }
      if (!end || hasBecome) continue;
      const other = this.replacements[op];
      note(end, other ? 'replaced by' : 'removed', other);
      const isNew = this.made[other]?.owner === end.owner;
      if (other && (isNew || this.nameOf(other) === this.nameOf(op))) family.add(other);
    }
    return {
      family,
      changes: [...changes.values()].sort((a, b) => a.group.owner.step - b.group.owner.step)
    };
  }
}
