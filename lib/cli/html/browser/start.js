/* global document */
/** @import { MapData, MapRow } from './data.ts' */
/** @typedef {{ data: MapData, page: number, nodes: MapRow[], columns: number[] }} View */

import { copyCommand, showDetails } from './details.js';
import { byId, element, field, targetOf } from './dom.js';
import { cellAt, drawGrid, markSelected, moveFocus, positionOf } from './grid.js';

/** @param {MapData} data */
export function filtered({ daemonSets, nodes, outcomes }) {
  const [daemonSet, outcome] = [field('daemonset').value, field('outcome').value];
  const text = field('node').value.trim().toLowerCase();
  const columns = daemonSets.flatMap(({ name }, column) => (daemonSet === '' || name === daemonSet ? [column] : []));
  const wanted = outcomes.map(
    ({ mark, reason }) => ['', mark].includes(outcome) || (reason === outcome && mark !== 'settling'),
  );
  const matches = nodes.filter(
    ({ name, cells }) => name.toLowerCase().includes(text) && columns.some((column) => wanted[cells[column]]),
  );
  return { matches, columns, wanted };
}

/**
 * @param {View} view
 * @param {HTMLElement} cell
 */
export function select({ data, nodes, columns }, cell) {
  const { row, column } = positionOf(cell);
  markSelected(cell);
  showDetails(data, nodes[row], columns[column]);
}

/**
 * Draws one page, so that the size of the fleet does not slow the browser.
 * @param {View} view
 * @param {number} page
 */
export function showPage(view, page) {
  const size = 100;
  const { matches, columns, wanted } = filtered(view.data);
  const [first, last] = [page * size, Math.min((page + 1) * size, matches.length)];
  Object.assign(view, { page, columns, nodes: matches.slice(first, last) });
  drawGrid(view.data, view.nodes, columns);
  byId('scroller').scrollTop = 0;

  byId('range').textContent = last === 0 ? 'No node matches' : `Nodes ${first + 1}–${last} of ${matches.length}`;
  field('previous').disabled = page === 0;
  field('next').disabled = last === matches.length;
  if (last === 0) byId('details').replaceChildren(element('p', { class: 'faint' }, 'Nothing is selected.'));
  else selectWorst(view, wanted);
}

/**
 * @param {View} view
 * @param {boolean[]} wanted
 */
export function selectWorst(view, wanted) {
  const { legend, outcomes } = view.data;
  const ranks = view.columns
    .map((column) => view.nodes[0].cells[column])
    .map((at) => (wanted[at] ? Object.keys(legend).indexOf(outcomes[at].mark) : Infinity));
  const cell = cellAt(0, ranks.indexOf(Math.min(...ranks)));
  if (cell) select(view, cell);
}

/**
 * @param {View} view
 * @param {HTMLElement} link
 */
export function followLink(view, { dataset }) {
  field('node').value = '';
  field('daemonset').value = dataset.daemonset ?? '';
  field('outcome').value = dataset.outcome ?? '';
  showPage(view, 0);
}

export function start() {
  /** @type {View} */
  const view = { data: JSON.parse(byId('data').textContent), page: 0, nodes: [], columns: [] };
  byId('filters').addEventListener('input', () => showPage(view, 0));
  byId('previous').addEventListener('click', () => showPage(view, view.page - 1));
  byId('next').addEventListener('click', () => showPage(view, view.page + 1));
  byId('grid').addEventListener('keydown', moveFocus);
  byId('grid').addEventListener('focusin', (event) => select(view, /** @type {HTMLElement} */ (event.target)));
  document.addEventListener('click', (event) => {
    const [button, link] = [targetOf(event, '.copy'), targetOf(event, 'a[href="#map"]')];
    if (button) void copyCommand(button);
    if (link) followLink(view, link);
  });
  showPage(view, 0);
}
