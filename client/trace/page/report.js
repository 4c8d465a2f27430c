// What is said above the panes: of the job, and of the step that is shown.

import {formatAddress} from './address.js';
import {unpack} from './data.js';
import {byId, copy, formatTime, make, makeButton, save, setName} from './dom.js';

/** @param {import('./data.js').Trace} trace */
export function describeJob(trace) {
  document.title = `${trace.title} – mlird trace`;
  setName(byId('title'), trace.title);
  const failing = trace.rows.find(({step}) => step?.number === trace.failingStep);
  setName(byId('outcome'), trace.succeeded ? 'succeeded' :
      failing ? `${failing.step?.trouble} in ${failing.label}` : 'failed');
  byId('outcome').classList.toggle('trouble', !trace.succeeded);
  if (failing) byId('outcome').setAttribute('href', `#step=${trace.failingStep}`);
  byId('messages').textContent = trace.messages + trace.crash;

  byId('reproducer').hidden = trace.files.length === 0;
  byId('reproducer').append(
      ...trace.files.map(({name, element}) =>
        makeButton(`Save ${name}`, async () => save(name, await unpack(element).blob()))),
      makeButton('Copy command', () => copy(trace.replay, 'the command')),
      make('code', '', trace.replay));
}

/**
 * @param {string} label
 * @param {import('./data.js').Step} step
 */
export function describeStep(label, step) {
  setName(byId('step'), `${step.number}  ${label}${step.isInput ? '' : ` on ${step.op}`}`);
  byId('step').setAttribute('href', `#step=${step.number}`);
  setName(byId('facts'), (step.isInput ? [`${step.opsAfter} ops`] : [
    step.trouble || (step.changed ? 'changed' : 'unchanged'),
    step.opsAfter > 0 && `${step.opsBefore} → ${step.opsAfter} ops`,
    step.micros > 0 && formatTime(step.micros),
  ]).filter(Boolean).join(' · '));
}

/**
 * Each message about an op leads to its line.
 * @param {import('./data.js').Trace} trace
 * @param {import('./data.js').Step} step
 * @param {import('./diff.js').Diff} diff
 */
export function showMessages(trace, step, diff) {
  const messages = step.messages.map(({op, text}) => {
    const place = op ? diff.placeOf(op) : null;
    if (!place) return make('span', '', text);
    const link = make('a', '', `line ${place.line + 1}`);
    link.setAttribute('href', formatAddress({step: `${step.number}`, op}));
    return make('span', '', link, `: ${text}`);
  });
  // What the job said where no step is to blame goes with its input.
  const tellsEnd = step.number === (trace.failingStep ?? 0);
  const isSilent = tellsEnd && messages.length === 0;
  const rest =
      (step.number === 0 || isSilent ? trace.messages : '') + (tellsEnd ? trace.crash : '');
  byId('messages').replaceChildren(...messages, ...rest ? [rest] : []);
  byId('messages').classList.toggle('trouble', step.trouble !== '');
  byId('details').textContent =
      step.number === 0 ? `${trace.command}\n\n${trace.times}`.trim() : step.details;
  byId('report').classList.toggle('brief', !step.isInput && messages.length === 0 && !rest);
  byId('report').scrollTop = 0;
  const [before, after] = step.texts;
  byId('right-title').textContent = step.rows ? 'after' : step.isInput ? 'input' :
      before && after ? 'before and after' : after ? 'after' : 'before';
}

/**
 * Says why there is nothing to show for the step that the address names.
 * @param {import('./data.js').Trace} trace
 * @param {string} wanted
 */
export function noSuchStep(trace, wanted) {
  const numbers = trace.rows.flatMap(({step}) => step ? [step.number] : []);
  const last = numbers[numbers.length - 1];
  return /^\d+$/.test(wanted) && Number(wanted) < last ?
      `The trace was made with a filter that left out step ${wanted}.` :
      `There is no step ${wanted}. The steps of this trace go from 0 to ${last}.`;
}
