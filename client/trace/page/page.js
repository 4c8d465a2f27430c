// The script of the page that `mlird trace --html` writes. ../page.cc packs the trace, each text
// and each diff into an element of its own, so that only what is looked at gets unpacked. Whatever
// came from the job enters the page as a text node.

'use strict';

/**
 * @typedef {object} Step
 * @property {number} number
 * @property {boolean} isInput
 * @property {boolean} isInner Whether another pass started it.
 * @property {number} pipelineIndex
 * @property {string} op
 * @property {string} options
 * @property {string} trouble Such as "crashed", or empty.
 * @property {boolean} changed
 * @property {string} changes
 * @property {number} micros
 * @property {number} opsBefore
 * @property {number} opsAfter Zero if unknown.
 * @property {string} messages
 * @property {string} before The id of the element with the text, or empty.
 * @property {string} after
 */
/** @typedef {{depth: number, label: string, step: Step | null}} Row */
/**
 * @typedef {object} Trace
 * @property {number} version
 * @property {string} title
 * @property {string} command
 * @property {boolean} succeeded
 * @property {string} messages
 * @property {string} crash
 * @property {number | null} failingStep
 * @property {Row[]} rows
 */
/** @typedef {{lines: string[], lineOfRow: number[]}} Side One text, with -1 for a row it lacks. */

const ROW_HEIGHT = 20;
const MAX_LINE_LENGTH = 5000;
const MAX_RECENT_TEXTS = 4;
const SVG = 'http://www.w3.org/2000/svg';
const TOKEN = new RegExp([
  /(?<comment>\/\/.*)/,
  /(?<string>"(?:[^"\\]|\\.)*"?)/,
  /(?<value>[%^][\w$.-]+)/,
  /(?<symbol>[@#][\w$.]*)/,
  /(?<type>![\w$.]+|\b(?:[su]?i\d+|b?f\d\w*|index|tensor|memref|vector|complex)\b(?!\.))/,
  /(?<op>\b[a-z_]\w*(?:\.[\w$]+)+|\b(?:module|return|call)\b)/,
  /(?<literal>\b\d[\w.]*)/,
  /\w+|\s+|[^]/u,
].map((part) => part.source).join('|'), 'gu');

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** @param {number} micros */
function formatTime(micros) {
  if (micros < 999.5) return `${Math.round(micros)} µs`;
  return micros < 999500 ? `${(micros / 1e3).toPrecision(3)} ms` : `${(micros / 1e6).toFixed(2)} s`;
}

/** @param {string} id */
function unpack(id) {
  const binary = atob(byId(id).textContent || '');
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; ++i) bytes[i] = binary.charCodeAt(i);
  // @ts-ignore: TypeScript's library has this class only from 5.1.
  const inflate = new DecompressionStream('deflate');
  return new Response(new Response(bytes).body?.pipeThrough(inflate)).text();
}

/**
 * The inverse of RelativeValueNumbers() in page.cc.
 * @param {string} text
 */
function restoreValueNumbers(text) {
  const range = 1e9;
  let last = 0;
  return text.replace(/%(0|[1-9]\d{0,8})(?!\d)/g, (_, digits) => {
    const code = Number(digits);
    last = (last + (code % 2 === 0 ? code / 2 : range - (code + 1) / 2)) % range;
    return `%${last}`;
  });
}

/** @type {Map<string, Promise<string[]>>} Neighbouring steps share a text. Oldest first. */
const recentTexts = new Map();

/** @param {string} id */
async function linesOf(id) {
  if (!id) return [];
  const lines = recentTexts.get(id) ||
      unpack(id).then((text) => restoreValueNumbers(text).replace(/\n$/, '').split('\n'));
  recentTexts.delete(id);
  recentTexts.set(id, lines);
  if (recentTexts.size > MAX_RECENT_TEXTS) recentTexts.delete([...recentTexts.keys()][0]);
  return lines;
}

/** A scrolling list that has elements only for the rows in view. */
class VirtualList {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.spacer = element.appendChild(document.createElement('div'));
    this.count = 0;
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
    this.spacer.replaceChildren();
    this.spacer.style.paddingTop = '0';
    this.spacer.style.height = `${count * ROW_HEIGHT}px`;
    this.draw();
  }

  draw() {
    const margin = 10;
    const {scrollTop, clientHeight} = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - margin);
    const end = Math.min(this.count, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + margin);
    this.spacer.style.paddingTop = `${first * ROW_HEIGHT}px`;
    const rows = Array.from({length: end - first}, (_, i) => this.makeRow(first + i));
    this.spacer.replaceChildren(...rows);
  }

  /**
   * Scrolls to a row, unless it is in view.
   * @param {number} index
   */
  reveal(index) {
    const {scrollTop, clientHeight} = this.element;
    const top = index * ROW_HEIGHT;
    if (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight) {
      this.element.scrollTop = top - clientHeight / 3;
    }
    this.draw();
  }
}

/**
 * A line's tokens in colour. Those that are not as in `twin` are marked: the two lines differ at
 * most in the names of values.
 * @param {string} line
 * @param {string} twin
 */
function highlight(line, twin) {
  const tokensOf = (/** @type {string} */ text) =>
    [...text.slice(0, MAX_LINE_LENGTH).matchAll(TOKEN)];
  const isName = (/** @type {RegExpMatchArray} */ token) => token.groups?.value !== undefined;
  const names = twin === line ? null : tokensOf(twin).filter(isName);
  const parts = tokensOf(line).map((token) => {
    const kind = Object.entries(token.groups || {}).find(([, text]) => text !== undefined);
    if (!kind) return token[0];
    const differs = names && isName(token) && names.shift()?.[0] !== token[0];
    return make('span', differs ? 'value differs' : kind[0], token[0]);
  });
  const rest = line.length - MAX_LINE_LENGTH;
  return rest > 0 ? [...parts, make('span', 'comment', ` … ${rest} more characters`)] : parts;
}

/** The IR before and after a step, side by side. */
class DiffView {
  constructor() {
    this.lists = [new VirtualList(byId('before')), new VirtualList(byId('after'))];
    /** @type {Side[]} */
    this.sides = [];
    /** @type {number[]} The rows at which a change starts. */
    this.changes = [];
    /** @type {boolean[]} */
    this.isEdited = [];
    this.foundRow = -1;
    /** The change that was last gone to, which the end of the text may keep from the top. */
    this.cursor = {row: 0, scrollTop: 0};
    // Passing a pane's echo back would stop the smooth scrolling of the pane that leads.
    const placeOf = (/** @type {HTMLElement} */ pane) => `${pane.scrollLeft} ${pane.scrollTop}`;
    const echoes = ['', ''];
    this.lists.forEach(({element}, side) => element.addEventListener('scroll', () => {
      if (placeOf(element) === echoes[side]) return;
      const other = this.lists[1 - side].element;
      other.scrollTo(element.scrollLeft, element.scrollTop);
      echoes[side] = '';
      echoes[1 - side] = placeOf(other);
    }));
  }

  /**
   * @param {string[]} before
   * @param {string[]} after
   * @param {number[][]} runs Each has the counts of the same, the removed and the added lines.
   */
  show(before, after, runs) {
    const [left, right] = this.sides = [before, after].map(
        (lines) => /** @type {Side} */ ({lines, lineOfRow: []}));
    this.changes = [];
    this.isEdited = [];
    this.foundRow = -1;
    let i = 0;
    let j = 0;
    for (const [same, removed, added] of runs) {
      if (removed + added > 0) this.changes.push(this.isEdited.length + same);
      for (let n = -same; n < Math.max(removed, added); ++n) {
        left.lineOfRow.push(n < removed ? i++ : -1);
        right.lineOfRow.push(n < added ? j++ : -1);
        this.isEdited.push(n >= 0);
      }
    }
    const longest = [...before, ...after].reduce((most, line) => Math.max(most, line.length), 0);
    this.lists.forEach((list, side) => {
      list.spacer.style.width = `${Math.min(longest, MAX_LINE_LENGTH + 30) + 11}ch`;
      list.show(this.isEdited.length, (row) => this.makeRow(side, row));
    });
    const differing = () => left.lineOfRow.findIndex((line) => before[line] !== after[line]);
    this.goTo(this.changes.length > 0 ? this.changes[0] : differing());
  }

  /**
   * @param {number} side
   * @param {number} row
   */
  text(side, row) {
    return this.sides[side].lines[this.sides[side].lineOfRow[row]] ?? '';
  }

  /**
   * @param {number} side
   * @param {number} row
   */
  makeRow(side, row) {
    const line = this.sides[side].lineOfRow[row];
    if (line < 0) return make('div', 'row gap', make('span', 'number'));
    const edit = this.isEdited[row] ? ['removed', 'added'][side] : '';
    const parts = highlight(this.text(side, row), this.text(edit ? side : 1 - side, row));
    return make('div', `row ${row === this.foundRow ? 'found' : edit}`,
        make('span', 'number', `${line + 1}`), make('span', 'text', ...parts));
  }

  /** @param {number} row */
  goTo(row) {
    const context = 5;
    for (const list of this.lists) {
      list.element.scrollTop = (row - context) * ROW_HEIGHT;
      list.draw();
    }
    this.cursor = {row, scrollTop: this.lists[1].element.scrollTop};
  }

  /** @param {number} direction 1 or -1. */
  goToChange(direction) {
    const {scrollTop} = this.lists[1].element;
    const from = scrollTop === this.cursor.scrollTop ? this.cursor.row : scrollTop / ROW_HEIGHT;
    const beyond = this.changes.filter((row) => (row - from) * direction > 0);
    if (beyond.length > 0) this.goTo(beyond[direction > 0 ? 0 : beyond.length - 1]);
  }

  /**
   * Goes to the next row that has `needle`, and says which of how many that is.
   * @param {string} needle
   * @param {number} direction
   */
  find(needle, direction) {
    const rows = !needle ? [] : [...this.isEdited.keys()].filter(
        (row) => this.text(0, row).includes(needle) || this.text(1, row).includes(needle));
    const passed = rows.filter((row) => row < this.foundRow + Math.max(direction, 0)).length;
    const index = (passed + Math.min(direction, 0) + rows.length) % rows.length;
    this.foundRow = rows[index] ?? -1;
    if (rows.length === 0) {
      for (const list of this.lists) list.draw();
      return needle ? 'not found' : '';
    }
    this.goTo(this.foundRow);
    return `${index + 1} of ${rows.length}`;
  }
}

/**
 * For each pass of the pipeline, its time on all ops and the size of the whole IR after it.
 * @param {Row[]} rows
 */
function drawChart(rows) {
  /** @type {Map<number, {label: string, step: number, micros: number, growth: number}>} */
  const byIndex = new Map();
  let ops = 0;
  for (const {label, step} of rows) {
    if (step?.isInput) ops += step.opsAfter;
    if (!step || step.isInput || step.isInner) continue;
    const pass = byIndex.get(step.pipelineIndex) ||
        {label, step: step.number, micros: 0, growth: 0};
    pass.micros += step.micros;
    if (step.opsAfter > 0) pass.growth += step.opsAfter - step.opsBefore;
    byIndex.set(step.pipelineIndex, pass);
  }
  const passes = [...byIndex].sort(([a], [b]) => a - b);
  const sizes = [ops, ...passes.map(([, pass]) => ops += pass.growth)];
  const mostOps = sizes.reduce((most, size) => Math.max(most, size), 1);
  const mostMicros = passes.reduce((most, [, pass]) => Math.max(most, pass.micros), 1);
  const width = 1000 / Math.max(passes.length, 1);
  passes.forEach(([index, pass], i) => {
    const height = 100 * pass.micros / mostMicros;
    byId('chart').append(makeSvg('a', {'href': `#step=${pass.step}`, 'data-index': index},
        makeSvg('title', {}, `${pass.label}: ${formatTime(pass.micros)}, ${sizes[i + 1]} ops`),
        makeSvg('rect', {class: 'column', x: i * width, y: 0, width, height: 100}),
        makeSvg('rect', {
          class: 'time', x: (i + 0.15) * width, y: 100 - height, width: 0.7 * width, height,
        })));
  });
  const points = sizes.map(
      (size, i) => `${Math.max(i - 0.5, 0) * width},${100 - 100 * size / mostOps}`);
  byId('chart').append(makeSvg('polyline', {points: points.join(' ')}));
  byId('scale').textContent = `up to ${formatTime(mostMicros)}, ${mostOps} ops`;
}

/** The tree of passes, and the step that is chosen in it. */
class TraceView {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.list = new VirtualList(byId('tree'));
    this.diff = new DiffView();
    this.shown = trace.rows;
    /** @type {Row | undefined} */
    this.chosen = undefined;
  }

  /** Shows the rows that the search and the check box leave, with the rows that they are under. */
  filter() {
    const words = inputById('search').value.toLowerCase().split(/\s+/);
    const hidesUnchanged = inputById('hide').checked;
    let openDepth = 0;
    this.shown = [...this.trace.rows].reverse().filter(({depth, label, step}) => {
      const text = step ? `${label} ${step.op} ${step.changes} ${step.trouble}`.toLowerCase() : '';
      const isWanted = step && words.every((word) => text.includes(word)) &&
          (!hidesUnchanged || step.changed || step.trouble || step.isInput);
      if (!isWanted && depth >= openDepth) return false;
      openDepth = depth;
      return true;
    }).reverse();
    this.list.show(this.shown.length, (index) => this.makeRow(this.shown[index]));
  }

  /** @param {Row} row */
  makeRow(row) {
    const {step} = row;
    const label = make('span', 'label', row.label);
    label.style.paddingLeft = `${row.depth * 12}px`;
    if (!step) return make('div', 'row', make('span', 'number'), label);
    if (!step.changed && !step.isInput && !step.trouble) label.classList.add('unchanged');
    const growth = step.isInput || step.opsAfter === 0 ? 0 : step.opsAfter - step.opsBefore;
    const note = step.trouble ? make('span', 'trouble', step.trouble) :
        make('span', growth > 0 ? 'more' : 'fewer', growth > 0 ? `+${growth}` : `${growth || ''}`);
    const link = make('a', row === this.chosen ? 'row chosen' : 'row',
        make('span', 'number', `${step.number}`), label, note,
        make('span', 'time', step.micros > 0 ? formatTime(step.micros) : ''));
    link.setAttribute('href', `#step=${step.number}`);
    return link;
  }

  /** Goes to the step in the address, or else the failing one, or the first that did anything. */
  followAddress() {
    const {rows, failingStep} = this.trace;
    const numbered = (/** @type {number | null} */ n) => rows.find(({step}) => step?.number === n);
    const row = numbered(Number(/^#step=(\d+)$/.exec(location.hash)?.[1])) ||
        numbered(failingStep) || rows.find(({step}) => step?.changed) || numbered(0);
    if (row) this.choose(row);
  }

  /** @param {number} direction 1 or -1. */
  move(direction) {
    const from = this.chosen?.step?.number ?? 0;
    const beyond = this.shown.filter(({step}) => step && (step.number - from) * direction > 0);
    const row = beyond[direction > 0 ? 0 : beyond.length - 1];
    if (!row) return;
    location.replace(`#step=${row.step?.number}`);
    this.choose(row);
  }

  /**
   * @param {string} label
   * @param {Step} step
   */
  describe(label, step) {
    const {trace} = this;
    byId('step').textContent = `${step.number}  ${label}${step.isInput ? '' : ` on ${step.op}`}`;
    byId('step').setAttribute('href', `#step=${step.number}`);
    byId('facts').textContent = (step.isInput ? [`${step.opsAfter} ops`] : [
      step.trouble || (step.changed ? 'changed' : 'unchanged'),
      step.opsAfter > 0 && `${step.opsBefore} → ${step.opsAfter} ops`,
      step.micros > 0 && formatTime(step.micros),
    ]).filter(Boolean).join(' · ');
    byId('details').textContent = step.isInput ? trace.command :
        [step.changes, step.options && `{${step.options}}`].filter(Boolean).join('\n');
    // What the job said where no step is to blame goes with its input.
    const tellsEnd = step.number === (trace.failingStep ?? 0);
    byId('messages').textContent = (step.number === 0 ? trace.messages : step.messages) +
        (tellsEnd ? trace.crash : '');
    byId('messages').classList.toggle('trouble', step.trouble !== '');
    for (const column of byId('chart').querySelectorAll('a')) {
      const isChosen = !step.isInput && Number(column.dataset.index) === step.pipelineIndex;
      column.classList.toggle('chosen', isChosen);
    }
  }

  /** @param {Row} row */
  async choose(row) {
    const {step} = row;
    if (!step || row === this.chosen) return;
    this.chosen = row;
    this.list.reveal(Math.max(this.shown.indexOf(row), 0));
    this.describe(row.label, step);
    // While a key is held, the steps on the way are not unpacked.
    await new Promise((resume) => setTimeout(resume, 20));
    if (row !== this.chosen) return;

    const isDiff = step.before !== '' && step.after !== '' && step.before !== step.after;
    const [after, before, runs] = await Promise.all([
      linesOf(step.after || step.before),
      isDiff ? linesOf(step.before) : null,
      isDiff ? unpack(step.before + step.after) : null,
    ]);
    if (row !== this.chosen) return;
    byId('left').hidden = !isDiff;
    const alone = step.isInput ? 'input' : step.after ? 'before and after' : 'before';
    byId('right-title').textContent = isDiff ? 'after' : alone;
    byId('found').textContent = '';
    this.diff.show(before || after, after, runs ? JSON.parse(runs) : [[after.length, 0, 0]]);
    document.body.dataset.step = `${step.number}`;
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {ArrowDown: () => this.move(1), ArrowUp: () => this.move(-1)};
    const {target} = event;
    if (target instanceof HTMLInputElement && target.type === 'search') {
      actions.Escape = () => target.blur();
      actions.Enter = () =>
        target.id === 'find' ? this.find(event.shiftKey ? -1 : 1) : this.move(1);
    } else {
      actions.ArrowRight = () => this.diff.goToChange(1);
      actions.ArrowLeft = () => this.diff.goToChange(-1);
      actions['/'] = () => inputById('search').select();
      actions.f = () => inputById('find').select();
    }
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  /** @param {number} direction */
  find(direction) {
    byId('found').textContent = this.diff.find(inputById('find').value, direction);
  }
}

function toggleTheme() {
  const {dataset} = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' :
      matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
}

async function main() {
  /** @type {Trace} */
  const trace = JSON.parse(await unpack('trace'));
  document.title = `${trace.title} – mlird trace`;
  byId('title').textContent = trace.title;
  const failing = trace.rows.find(({step}) => step?.number === trace.failingStep);
  byId('outcome').textContent = trace.succeeded ? 'succeeded' :
      failing ? `${failing.step?.trouble} in ${failing.label}` : 'failed';
  byId('outcome').classList.toggle('trouble', !trace.succeeded);
  byId('messages').textContent = trace.messages + trace.crash;

  const view = new TraceView(trace);
  drawChart(trace.rows);
  view.filter();
  view.followAddress();
  addEventListener('hashchange', () => view.followAddress());
  addEventListener('keydown', (event) => view.handleKey(event));
  byId('search').addEventListener('input', () => view.filter());
  byId('hide').addEventListener('change', () => view.filter());
  byId('find').addEventListener('input', () => {
    view.diff.foundRow = -1;
    view.find(1);
  });
  byId('theme').addEventListener('click', toggleTheme);
}

main().catch((error) => {
  byId('messages').textContent = `This browser cannot show the trace: ${error}`;
});
