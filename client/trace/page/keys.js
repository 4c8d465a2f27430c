// The keyboard. The dialog in page.html lists the keys.

import {NO_SELECTION} from './address.js';
import {byId, inputById} from './dom.js';

/** @typedef {Record<string, (() => unknown) | undefined>} Actions By the name of the key. */
/** @typedef {import('./viewer.js').Viewer} Viewer */

/**
 * @param {number} page
 * @param {(distance: number) => unknown} move
 * @return {Actions}
 */
function movements(page, move) {
  const distances =
      {ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity};
  return Object.fromEntries(
      Object.entries(distances).map(([key, distance]) => [key, () => move(distance)]));
}

/**
 * The line of a side in `row`, or the nearest one below or else above that.
 * @param {import('./diff.js').Diff} diff
 * @param {number} side
 * @param {number} row
 */
function lineNear(diff, side, row) {
  const line = diff.rowOfLine[side].findIndex((at) => at >= row);
  return line < 0 ? diff.texts[side].length - 1 : line;
}

/**
 * @param {Viewer} viewer
 * @param {KeyboardEvent} event
 * @param {number} side
 * @return {Actions}
 */
function inPane(viewer, event, side) {
  const {panes, selection} = viewer;
  const {diff} = panes;
  const last = diff.texts[side].length - 1;
  const move = (/** @type {number} */ distance) => {
    const isOnLine = selection?.side === side && !event.shiftKey && Number.isFinite(distance);
    if (isOnLine && panes.scrollWithin(diff.rowOfLine[side][selection.cursor], distance)) return;
    const {row: top} = panes.scroll;
    const inView = panes.lists[1].top === panes.lastChange.top ? panes.lastChange.row : top;
    const from =
        lineNear(diff, side, selection ? diff.rowOfLine[selection.side][selection.cursor] : inView);
    // The first key only brings the selection into this pane.
    const line = selection?.side === side || Math.abs(distance) > 1 ? from + distance : from;
    viewer.select(
        side, Math.min(Math.max(line, 0), last),
        {extend: event.shiftKey, isSmall: selection !== null});
  };
  const actions = movements(Math.max(Math.floor(panes.lists[1].height) - 1, 1), move);
  actions.Enter = () => selection?.side === side ? byId('story').focus() : move(0);
  return actions;
}

/**
 * @param {Viewer} viewer
 * @param {KeyboardEvent} event
 * @return {Actions}
 */
function inSearchBox(viewer, event) {
  const {tree, finder, panes} = viewer;
  if (event.target === byId('search')) {
    const move = (/** @type {number} */ distance) =>
        viewer.goToStep(tree.stepAt(distance), event.repeat);
    return {
      ArrowUp: () => move(-1),
      ArrowDown: () => move(1),
      Enter: () => viewer.goToStep(tree.stepAt(1) ?? tree.stepAt(-Infinity)),
      Escape: () => byId('tree').focus(),
    };
  }
  return {
    ArrowUp: () => finder.next(-1),
    ArrowDown: () => finder.next(1),
    Enter: () => finder.next(event.shiftKey ? -1 : 1),
    Escape: () => {
      const {current} = finder;
      panes.lists[current?.side ?? 1].element.focus();
      if (current) viewer.select(current.side, panes.diff.lineOfRow[current.side][current.row], {});
    },
  };
}

/**
 * @param {Viewer} viewer
 * @param {KeyboardEvent} event
 * @param {number} side Of the pane that has the focus, or -1.
 * @return {Actions}
 */
function elsewhere(viewer, event, side) {
  const {tree, panes} = viewer;
  const step = (/** @type {number} */ distance) =>
      viewer.goToStep(tree.stepAt(distance), event.repeat);
  const sideways = (/** @type {number} */ direction) => {
    if (event.shiftKey) return panes.scrollSideways(direction);
    const row = panes.goToChange(direction);
    if (row === undefined || side < 0 || !viewer.selection) return;
    viewer.select(side, lineNear(panes.diff, side, row), {isSmall: true});
  };
  // These scroll by themselves.
  const isInText = event.target instanceof Element && event.target.closest('#report, #story');
  return {
    ...side >= 0 ? inPane(viewer, event, side) :
        isInText ? {} :
                   movements(Math.floor(tree.list.height), step),
    ...event.target === byId('tree') ? {Enter: () => byId('after').focus()} : {},
    'ArrowLeft': () => sideways(-1),
    'ArrowRight': () => sideways(1),
    'j': () => step(1),
    'k': () => step(-1),
    '/': () => {
      document.body.classList.remove('treeless');
      inputById('search').select();
    },
    'f': () => inputById('find').select(),
    'w': () => byId('wrap').click(),
    'm': () => byId('more').click(),
    't': () => byId('toggle-tree').click(),
    '?': () => byId('help').click(),
    'Escape': () => {
      if (viewer.view.line) viewer.go(NO_SELECTION, true);
      byId('tree').focus();
    },
  };
}

/**
 * @param {Viewer} viewer
 * @param {KeyboardEvent} event
 */
export function handleKey(viewer, event) {
  const {target, key} = event;
  if (event.altKey || event.isComposing || byId('keys').hasAttribute('open')) return;
  const side = viewer.panes.lists.findIndex(({element}) => element === target);
  /** @type {Actions} */
  let actions = {};
  if (event.ctrlKey || event.metaKey) {
    if (side < 0) return;
    actions.a = () => viewer.go({
      side: side === 0 ? 'before' : '', line: viewer.panes.diff.texts[side].length, to: 1,
    });
  } else if (target instanceof HTMLInputElement && target.type === 'search') {
    actions = inSearchBox(viewer, event);
  } else {
    actions = elsewhere(viewer, event, side);
  }
  const action = actions[key];
  if (!action) return;
  event.preventDefault();
  action();
}
