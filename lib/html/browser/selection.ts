import { byId } from './dom.ts';

/** Rows and columns to move by. */
const KEY_STEPS: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

const nearest = <Item>(items: ArrayLike<Item>, index: number): Item | undefined =>
  items[Math.max(0, Math.min(index, items.length - 1))];

/** The nearest cell, if these coordinates lie beyond an edge. */
export function cellAt(row: number, column: number): HTMLTableCellElement | undefined {
  const cells = nearest(byId('grid').querySelectorAll('tbody tr'), row)?.querySelectorAll('td');
  return cells && nearest(cells, column);
}

export function positionOf(cell: HTMLTableCellElement): { row: number; column: number } {
  const { sectionRowIndex } = cell.parentElement as HTMLTableRowElement;
  return { row: sectionRowIndex, column: cell.cellIndex - 1 };
}

export const selectedCell = (): HTMLTableCellElement | null => document.querySelector('#grid [aria-selected]');

/** The grid is one tab stop, which follows the selection. */
export function markSelected(cell: HTMLTableCellElement): void {
  const previous = selectedCell();
  previous?.removeAttribute('aria-selected');
  previous?.setAttribute('tabindex', '-1');
  cell.setAttribute('aria-selected', 'true');
  cell.setAttribute('tabindex', '0');
}

export function moveFocus(event: KeyboardEvent): void {
  const step = KEY_STEPS[event.key];
  if (!step || event.altKey || event.metaKey || !(event.target instanceof HTMLTableCellElement)) return;
  event.preventDefault();
  const { row, column } = positionOf(event.target);
  cellAt(row + step[0], column + step[1])?.focus();
}
