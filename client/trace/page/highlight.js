// A line of IR in colour.

import {make} from './dom.js';

/** @typedef {{start: number, end: number, kind: string}} Span */

/** A longer line is a constant, and stays plain. */
const MAX_COLOURED_LENGTH = 200000;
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

/**
 * @param {string} line
 * @return {Span[]}
 */
function tokensOf(line) {
  if (line.length > MAX_COLOURED_LENGTH) return [{start: 0, end: line.length, kind: ''}];
  return [...line.matchAll(TOKEN)].map(({0: text, index = 0, groups = {}}) => ({
    start: index, end: index + text.length,
    kind: Object.keys(groups).find((name) => groups[name] !== undefined) || '',
  }));
}

/**
 * The tokens of `line`. Those that are not as in `twin` have the kind "differs" too.
 * @param {string} line
 * @param {string} twin
 */
export function compareTokens(line, twin) {
  const tokens = tokensOf(line);
  if (line === twin) return tokens;
  const wordsOf = (/** @type {string} */ text, /** @type {Span[]} */ spans) =>
    spans.filter(({start}) => text[start] !== ' ')
        .map((span) => ({span, text: text.slice(span.start, span.end)}));
  const own = wordsOf(line, tokens);
  const other = wordsOf(twin, tokensOf(twin));
  // Where one line has more, the two are compared from the start, and then from the end.
  const isAlike = (/** @type {number} */ i, /** @type {number} */ j) =>
      own[i].text === other[j]?.text ||
      (own[i].span.kind === 'value' && other[j]?.span.kind === 'value');
  const shift = other.length - own.length;
  let head = 0;
  while (head < own.length && (shift === 0 || isAlike(head, head))) ++head;
  let tail = own.length;
  while (tail > Math.max(head, head - shift) && isAlike(tail - 1, tail - 1 + shift)) --tail;
  own.forEach(({span, text}, i) => {
    const counterpart = i < head ? other[i] : i >= tail ? other[i + shift] : undefined;
    if (text !== counterpart?.text) span.kind += ' differs';
  });
  return tokens;
}

/**
 * How MLIR prints `text` in a string or a symbol.
 * @param {string} text
 */
export function escapeAsMlir(text) {
  return text.replace(/[^ -~]+/g, (run) => [...new TextEncoder().encode(run)].map(
      (byte) => `\\${byte.toString(16).toUpperCase().padStart(2, '0')}`).join(''));
}

/**
 * The nodes for the part of `line` from `start` to `end`.
 * @param {string} line
 * @param {Span[]} tokens
 * @param {Span[]} marks In order, and apart.
 * @param {number} start
 * @param {number} end
 */
export function highlight(line, tokens, marks, start, end) {
  const paint = (/** @type {number} */ from, /** @type {number} */ to) =>
    tokens.filter((token) => token.end > from && token.start < to && from < to).map((token) => {
      const text = line.slice(Math.max(token.start, from), Math.min(token.end, to));
      if (!token.kind) return text;
      const span = make('span', token.kind, text);
      if (token.kind.startsWith('string') && /\\[89A-F][\dA-F]/.test(text))
        span.title = readable(text);
      return span;
    });
  /** @type {(Node | string)[]} */
  const nodes = [];
  let at = start;
  for (const mark of marks.filter((span) => span.end > start && span.start < end)) {
    const from = Math.max(mark.start, start);
    const to = Math.min(mark.end, end);
    nodes.push(...paint(at, from), make('mark', mark.kind, ...paint(from, to)));
    at = to;
  }
  return nodes.concat(paint(at, end));
}

/**
 * The inverse of escapeAsMlir().
 * @param {string} text
 */
function readable(text) {
  return text.replace(/(?:\\[89A-F][\dA-F])+/g, (run) => new TextDecoder().decode(
      Uint8Array.from(run.split('\\').slice(1), (digits) => parseInt(digits, 16))));
}
