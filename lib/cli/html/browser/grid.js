/** @import { MapData, MapRow } from './data.ts' */

import { byId, element } from './dom.js';

/** @param {string} id */
export function columnHeading(id) {
  const [namespace, name] = id.split('/');
  const label = element('span', {}, element('small', {}, `${namespace}/`), name);
  return element('th', { scope: 'col', title: id }, label);
}

/**
 * @param {MapData} data
 * @param {MapRow} node
 * @param {number} column
 */
export function gridCell(data, node, column) {
  const { mark, reason } = data.outcomes[node.cells[column]];
  const { symbol, label } = data.legend[mark];
  const title = `${data.daemonSets[column].name} on ${node.name}: ${label}, ${reason}`;
  return element('td', { class: mark, tabindex: '-1', title, 'aria-label': title }, symbol);
}

/**
 * @param {MapData} data
 * @param {MapRow[]} nodes
 * @param {number[]} columns
 */
export function drawGrid(data, nodes, columns) {
  const headings = columns.map((column) => columnHeading(data.daemonSets[column].name));
  const rows = nodes.map((node) => {
    const cells = columns.map((column) => gridCell(data, node, column));
    return element('tr', {}, element('th', { scope: 'row', title: node.name }, node.name), ...cells);
  });
  byId('grid').replaceChildren(
    element('thead', {}, element('tr', {}, element('th', { scope: 'col' }, 'Node'), ...headings)),
    element('tbody', {}, ...rows),
  );
}

/**
 * The nearest cell, if these coordinates lie beyond an edge.
 * @param {number} row
 * @param {number} column
 */
export function cellAt(row, column) {
  const rows = byId('grid').querySelectorAll('tbody tr');
  const cells = rows[Math.max(0, Math.min(row, rows.length - 1))]?.querySelectorAll('td') ?? [];
  return /** @type {HTMLElement | undefined} */ (cells[Math.max(0, Math.min(column, cells.length - 1))]);
}

/** @param {HTMLElement} cell */
export function positionOf(cell) {
  const { sectionRowIndex } = /** @type {HTMLTableRowElement} */ (cell.parentElement);
  return { row: sectionRowIndex, column: /** @type {HTMLTableCellElement} */ (cell).cellIndex - 1 };
}

/**
 * The grid is one tab stop, which follows the selection.
 * @param {HTMLElement} cell
 */
export function markSelected(cell) {
  const previous = byId('grid').querySelector('[aria-selected]');
  previous?.removeAttribute('aria-selected');
  previous?.setAttribute('tabindex', '-1');
  cell.setAttribute('aria-selected', 'true');
  cell.setAttribute('tabindex', '0');
}

/** @param {KeyboardEvent} event */
export function moveFocus(event) {
  /** @type {Record<string, [number, number] | undefined>} */
  const steps = {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
    PageUp: [-10, 0],
    PageDown: [10, 0],
    Home: [0, -Infinity],
    End: [0, Infinity],
  };
  const step = steps[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { row, column } = positionOf(/** @type {HTMLElement} */ (event.target));
  cellAt(row + step[0], column + step[1])?.focus();
}
