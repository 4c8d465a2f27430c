// The trace. ../page.cc packs each part of it into an element of its own, so that only what is
// looked at gets unpacked.

import {byId} from './dom.js';

/**
 * @typedef {object} Message
 * @property {number} op The op that it is about, or zero.
 * @property {boolean} isError
 * @property {string} text
 */
/**
 * @typedef {object} Step
 * @property {number} number
 * @property {boolean} isInput
 * @property {number} pipelineIndex
 * @property {string} op
 * @property {string} trouble Such as "crashed", or empty.
 * @property {boolean} changed
 * @property {string} changes
 * @property {string} details
 * @property {number} micros
 * @property {number} opsBefore
 * @property {number} opsAfter Zero if unknown.
 * @property {Message[]} messages
 * @property {string[]} texts Before and after. Each is the id of an element, or empty.
 * @property {string[]} listings Likewise.
 * @property {string} rows The element that aligns the two texts, if they differ.
 */
/** @typedef {{depth: number, label: string, step: Step | null}} Row */
/**
 * @typedef {object} Column A pass of the pipeline, on all its ops.
 * @property {number} pipelineIndex
 * @property {string} label
 * @property {number} step Its first.
 * @property {number} micros
 * @property {number} opsBefore In the whole IR.
 * @property {number} opsAfter
 */
/**
 * @typedef {object} Trace
 * @property {number} version
 * @property {string} title
 * @property {string} command
 * @property {boolean} succeeded
 * @property {string} messages
 * @property {string} times
 * @property {string} crash
 * @property {string} replay The command for the reproducer.
 * @property {{name: string, element: string}[]} files The reproducer, and what it reads.
 * @property {number | null} failingStep
 * @property {Column[]} chart
 * @property {Row[]} rows
 */
/** @typedef {{ops: number[], lines: number[]}} Listing As a TraceListing. */

const MAX_RECENT_PARTS = 8;

/** @param {string} id */
export function unpack(id) {
  const binary = atob(byId(id).textContent || '');
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; ++i) bytes[i] = binary.charCodeAt(i);
  // @ts-ignore: TypeScript's library has this class only from 5.1.
  const inflate = new DecompressionStream('deflate');
  return new Response(new Response(bytes).body?.pipeThrough(inflate));
}

/**
 * The inverse of Differences() in page_data.cc, in place.
 * @param {number[]} numbers
 */
export function addUp(numbers) {
  for (let i = 1; i < numbers.length; ++i) numbers[i] += numbers[i - 1];
  return numbers;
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

/** @type {Map<string, Promise<any>>} Neighbouring steps share their parts. Oldest first. */
const recentParts = new Map();

/**
 * @template T
 * @param {string} id
 * @param {() => Promise<T>} load
 * @return {Promise<T>}
 */
function recently(id, load) {
  const part = recentParts.get(id) || load();
  recentParts.delete(id);
  recentParts.set(id, part);
  if (recentParts.size > MAX_RECENT_PARTS) recentParts.delete([...recentParts.keys()][0]);
  return part;
}

/** @param {string} id */
export async function linesOf(id) {
  if (!id) return [];
  return recently(id, async () =>
    restoreValueNumbers(await unpack(id).text()).replace(/\n$/, '').split('\n'));
}

/**
 * @param {string} id
 * @return {Promise<Listing>}
 */
export async function listingOf(id) {
  if (!id) return {ops: [], lines: []};
  return recently(id, async () => {
    const {ops, lines} = await unpack(id).json();
    return {ops: addUp(ops), lines: addUp(lines)};
  });
}
