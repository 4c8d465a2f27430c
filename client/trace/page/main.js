// The script of the page that `mlird trace --html` writes. This part ties the page's controls to
// the Viewer.

import {NO_SELECTION, parseAddress} from './address.js';
import {unpack} from './data.js';
import {byId, copy, inputById, save, toast} from './dom.js';
import {handleKey} from './keys.js';
import {Viewer} from './viewer.js';

/**
 * @param {string} id
 * @param {string} event
 * @param {() => unknown} action
 */
function on(id, event, action) {
  byId(id).addEventListener(event, action);
}

/** @param {string[]} lines */
function countLines(lines) {
  return lines.length === 1 ? '1 line' : `${lines.length} lines`;
}

/** @param {Viewer} viewer */
function connectPanes(viewer) {
  const {panes} = viewer;
  panes.lists.forEach((list, side) => {
    // Shift would extend the browser's own selection too.
    list.element.addEventListener('mousedown', (event) => {
      if (!event.shiftKey) return;
      event.preventDefault();
      getSelection()?.removeAllRanges();
      list.element.focus();
    });
    list.element.addEventListener('click', (event) => {
      const strip = list.indexOf(event.target);
      const line = strip < 0 ? -1 : panes.diff.lineOfRow[side][panes.rowOf(strip)];
      if (line >= 0 && getSelection()?.isCollapsed)
        viewer.select(side, line, {extend: event.shiftKey});
    });
    const name = ['before', 'after'][side];
    const text = () => `${panes.diff.texts[side].join('\n')}\n`;
    on(`copy-${name}`, 'click', () => copy(text(), countLines(panes.diff.texts[side])));
    on(`save-${name}`, 'click', () => {
      // A step that did not finish has only the text before it.
      const when = viewer.step?.texts[side] ? name : 'before';
      save(`step${viewer.step?.number}-${when}.mlir`, text());
    });
  });
  // Only the rows in view are in the page, so the browser cannot copy the selected ones itself.
  addEventListener('copy', (event) => {
    const {selection} = viewer;
    if (!selection || !getSelection()?.isCollapsed ||
        document.activeElement instanceof HTMLInputElement)
      return;
    const lines = panes.diff.texts[selection.side].slice(selection.first, selection.last + 1);
    /** @type {ClipboardEvent} */ (event).clipboardData?.setData(
        'text/plain', `${lines.join('\n')}\n`);
    event.preventDefault();
    toast(`Copied ${countLines(lines)}`);
  });
}

/** @param {Viewer} viewer */
function connectAddress(viewer) {
  addEventListener('popstate', () => viewer.followAddress());
  // In a notebook, a link that was followed would load the notebook into the page's frame.
  addEventListener('click', (event) => {
    const link = event.target instanceof Element && event.target.closest('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const {step, op} = parseAddress(link.getAttribute('href') ?? '');
    viewer.go({...NO_SELECTION, step, op});
    // The link itself may soon be gone.
    if (link.closest('nav, #story')) byId(op ? 'story' : 'tree').focus({preventScroll: true});
  });
  let timer = 0;
  const rememberSoon = () => {
    clearTimeout(timer);
    timer = window.setTimeout(() => viewer.remember(), 100);
  };
  addEventListener('shown', rememberSoon);
  byId('after').addEventListener('scroll', rememberSoon);
}

/** @param {Viewer} viewer */
function connectControls(viewer) {
  on('search', 'input', () => viewer.go({search: inputById('search').value}, true));
  on('hide', 'change', () => viewer.go({hide: Number(inputById('hide').checked)}, true));
  on('wrap', 'change', () => viewer.go({wrap: Number(inputById('wrap').checked)}, true));
  on('find', 'input', async () => {
    await viewer.go({find: inputById('find').value}, true);
    viewer.finder.goTo(0);
  });
  on('close', 'click', () => viewer.go(NO_SELECTION, true));
  on('more', 'click', () => {
    byId('report').style.height = '';
    byId('more').textContent = byId('report').classList.toggle('tall') ? 'Less' : 'More';
  });
  on('toggle-tree', 'click', () => document.body.classList.toggle('treeless'));
  // @ts-ignore: TypeScript's library lacks this method.
  on('help', 'click', () => byId('keys').showModal());
  on('theme', 'click', () => {
    const {dataset} = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === 'dark' :
                                   matchMedia('(prefers-color-scheme: dark)').matches;
    dataset.theme = isDark ? 'light' : 'dark';
  });
  addEventListener('keydown', (event) => handleKey(viewer, event));
}

async function main() {
  const viewer = new Viewer(await unpack('trace').json());
  connectPanes(viewer);
  connectAddress(viewer);
  connectControls(viewer);
  await viewer.followAddress();
}

main().catch((error) => {
  byId('notice').textContent = `This browser cannot show the trace: ${error}`;
});
