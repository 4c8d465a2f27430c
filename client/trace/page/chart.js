// For each pass of the pipeline, its time on all ops and the size of the whole IR after it.

import {byId, formatTime, makeSvg} from './dom.js';

/** @param {import('./data.js').Column[]} columns */
export function drawChart(columns) {
  const mostOps = columns.reduce((most, pass) => Math.max(most, pass.opsBefore, pass.opsAfter), 1);
  const mostMicros = columns.reduce((most, pass) => Math.max(most, pass.micros), 1);
  const width = 1000 / columns.length;
  columns.forEach((pass, i) => {
    const height = 100 * pass.micros / mostMicros;
    byId('chart').append(makeSvg(
        'a', {'href': `#step=${pass.step}`, 'tabindex': -1, 'data-index': pass.pipelineIndex},
        makeSvg(
            'title', {},
            `${pass.label}: ${formatTime(pass.micros)}, ${pass.opsBefore} → ${pass.opsAfter} ops`),
        makeSvg('rect', {class: 'column', x: i * width, y: 0, width, height: 100}),
        makeSvg('rect', {
          class: 'time',
          x: (i + 0.15) * width,
          y: 100 - height,
          width: 0.7 * width,
          height,
        })));
  });
  const points = columns.flatMap(({opsBefore, opsAfter}, i) =>
    [i * width, 100 - 100 * opsBefore / mostOps, (i + 1) * width, 100 - 100 * opsAfter / mostOps]);
  byId('chart').append(makeSvg('polyline', {points: points.join(' ')}));
  byId('scale').textContent = `up to ${formatTime(mostMicros)}, ${mostOps} ops`;
  byId('figure').hidden = columns.length === 0;
}

/** @param {import('./data.js').Step | null | undefined} step */
export function markColumn(step) {
  for (const column of byId('chart').querySelectorAll('a')) {
    column.classList.toggle(
        'chosen', !step?.isInput && Number(column.dataset.index) === step?.pipelineIndex);
  }
}
