// Elements, the clipboard and downloads. Whatever came from the job enters the page as a text node.

const SVG = 'http://www.w3.org/2000/svg';

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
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
export function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function makeButton(label, action) {
  const button = make('button', '', label);
  button.addEventListener('click', action);
  return button;
}

/**
 * For a text that may be cut: its tooltip has all of it.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setName(element, text) {
  element.textContent = element.title = text;
  return element;
}

/** @param {number} micros */
export function formatTime(micros) {
  if (micros < 999.5) return `${Math.round(micros)} µs`;
  return micros < 999500 ? `${(micros / 1e3).toPrecision(3)} ms` : `${(micros / 1e6).toFixed(2)} s`;
}

let toastTimer = 0;

/**
 * Shows `text` for a moment.
 * @param {string} text
 */
export function toast(text) {
  byId('toast').textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId('toast').replaceChildren(), 2500);
}

/**
 * @param {string} text
 * @param {string} what
 */
export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch (refusal) {
    toast('The browser does not let this page copy. Select the text, and press Ctrl+C.');
  }
}

/**
 * @param {string} name
 * @param {BlobPart} contents
 */
export function save(name, contents) {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([contents], {type: 'application/octet-stream'}));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
