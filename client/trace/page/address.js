// What is being looked at, kept in the page's address and in the browser's history.

/**
 * @typedef {object} View
 * @property {string} step As the address has it. Empty for the step at which the page opens.
 * @property {string} side "before", or empty for after.
 * @property {number} line The selected one, counted from 1, or zero.
 * @property {number} to The other end of a range of lines, or zero.
 * @property {number} op Stands for its side and line, until the step is unpacked.
 * @property {string} find
 * @property {string} search
 * @property {number} hide
 * @property {number} wrap
 */
/** @typedef {{row: number, left: number}} Scroll */

/** What belongs to one step. */
export const NO_SELECTION = {side: '', line: 0, to: 0, op: 0};

/**
 * @param {string} hash
 * @return {View}
 */
export function parseAddress(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const text = (/** @type {string} */ name) => fields.get(name) || '';
  const number = (/** @type {string} */ name) => /^\d+$/.test(text(name)) ? Number(text(name)) : 0;
  return {
    step: text('step').replace(/^0+(?=\d)/, ''),
    side: text('side') === 'before' ? 'before' : '', line: number('line'),
    to: number('to'), op: number('op'), find: text('find'), search: text('search'),
    hide: number('hide'), wrap: number('wrap'),
  };
}

/** @param {Partial<View>} view */
export function formatAddress(view) {
  const fields = Object.entries(view).filter(([, value]) => value);
  return `#${new URLSearchParams(fields.map(([name, value]) => [name, `${value}`]))}`;
}

/**
 * @param {View} view
 * @param {Scroll | null} scroll
 * @param {boolean} isNew Whether Back is to lead to the view before it.
 */
export function writeAddress(view, scroll, isNew) {
  try {
    history[isNew ? 'pushState' : 'replaceState'](scroll, '', formatAddress(view));
  } catch (refusal) {
    // A page in a notebook has no address, and a browser limits how often one may change.
  }
}
