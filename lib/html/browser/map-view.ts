import { countOf } from '../../base/wording.ts';
import { setEnabled, showInControls } from './controls.ts';
import { itemAt, type MapData } from './data.ts';
import { showDetails } from './details.ts';
import { byId, element } from './dom.ts';
import { applyFilters, rankOf, talliesOf, type Row } from './filters.ts';
import { drawGrid } from './grid.ts';
import { searchNodes } from './search.ts';
import { cellAt, markSelected, positionOf, selectedCell } from './selection.ts';
import { linkTo, viewIn, type View } from './view.ts';

/** The selected cell, and how far the grid is scrolled. */
export interface Place {
  rowName: string;
  daemonSet: string;
  position: { row: number; column: number };
  scroll: { left: number; top: number };
}

const indexOfLeast = (ranks: readonly number[]) => ranks.indexOf(Math.min(...ranks));

/** Only one page is drawn at a time, so that the size of the fleet does not slow the browser. */
const ROWS_PER_PAGE = 100;

/** The page of the grid that is on screen, and its selected cell. */
export class MapView {
  #data: MapData;
  readonly #defaultRows: string;
  #view = viewIn('');
  #rows: Row[] = [];
  #columns: number[] = [];

  constructor(data: MapData) {
    this.#data = data;
    this.#defaultRows = new Set(data.nodes.map(({ pool }) => pool)).size > 1 ? 'pools' : 'nodes';
  }

  get view(): View {
    return this.#view;
  }

  get place(): Place | undefined {
    const selected = selectedCell();
    if (!selected) return undefined;
    const position = positionOf(selected);
    return {
      rowName: itemAt(this.#rows, position.row).name,
      daemonSet: itemAt(this.#data.daemonSets, itemAt(this.#columns, position.column)),
      position,
      scroll: { left: byId('scroller').scrollLeft, top: byId('scroller').scrollTop },
    };
  }

  /** Selects an earlier place, or the worst cell of a DaemonSet, or else the worst of the first row. */
  show(wanted: View, selection?: Place | string): void {
    this.#draw(wanted);
    byId('scroller').scrollTo(0, 0);
    byId('details').scrollTo(0, 0);
    if (typeof selection === 'object') this.#returnTo(selection);
    else this.#selectWorst(selection);
  }

  /** Shows newer data in the same view. */
  update(data: MapData): void {
    const { place } = this;
    const hadFocus = byId('grid').contains(document.activeElement);
    this.#data = data;
    this.#draw(this.#view);
    if (place) this.#returnTo(place);
    else this.#selectWorst();
    if (hadFocus) selectedCell()?.focus({ preventScroll: true });
  }

  select(cell: HTMLTableCellElement): void {
    this.#selectAt(positionOf(cell));
    byId('details').scrollTo(0, 0);
  }

  #selectAt(wanted: Place['position']): void {
    const cell = cellAt(wanted.row, wanted.column);
    if (!cell) return;
    const { row, column } = positionOf(cell);
    markSelected(cell);
    showDetails({
      data: this.#data,
      view: this.#view,
      row: itemAt(this.#rows, row),
      column: itemAt(this.#columns, column),
    });
  }

  #columnOf(daemonSet: string | undefined): number {
    return this.#columns.findIndex((index) => this.#data.daemonSets[index] === daemonSet);
  }

  /** The selection follows its row and DaemonSet, wherever they have moved on the page. */
  #returnTo({ rowName, daemonSet, position, scroll }: Place): void {
    const [row, column] = [this.#rows.findIndex(({ name }) => name === rowName), this.#columnOf(daemonSet)];
    this.#selectAt({ row: row < 0 ? position.row : row, column: column < 0 ? position.column : column });
    byId('scroller').scrollTo(scroll);
  }

  #selectWorst(daemonSet?: string): void {
    const [first, column] = [this.#rows[0], this.#columnOf(daemonSet)];
    if (!first) return;
    const rankAt = (row: Row, index: number) => this.#rankOfCell(this.#view, row, index);
    if (column >= 0) {
      const ranks = this.#rows.map((row) => rankAt(row, itemAt(this.#columns, column)));
      this.#selectAt({ row: indexOfLeast(ranks), column });
      return;
    }
    const ranks = this.#columns.map((index) =>
      Math.min(rankAt(first, index), ...itemAt(this.#data.columnFaults, index).map((each) => rankOf(this.#view, each))),
    );
    this.#selectAt({ row: 0, column: indexOfLeast(ranks) });
  }

  #draw(wanted: View): void {
    const view = { ...wanted, rows: ['pools', 'nodes'].includes(wanted.rows) ? wanted.rows : this.#defaultRows };
    const { rows, columns, nodeCount } = applyFilters(this.#data, view);
    if (view.daemonset) this.#sortWorstFirst(rows, view, columns);
    const pageCount = Math.ceil(rows.length / ROWS_PER_PAGE);
    const page = Math.max(1, Math.min(Number.parseInt(view.page) || 1, pageCount));
    const first = (page - 1) * ROWS_PER_PAGE;
    this.#view = { ...view, page: String(page) };
    this.#rows = rows.slice(first, first + ROWS_PER_PAGE);
    this.#columns = columns;

    showInControls(view);
    drawGrid(this.#data, view, this.#rows, columns);
    byId('panes').hidden = rows.length === 0;
    byId('pager').hidden = pageCount < 2;
    setEnabled('previous', page > 1);
    setEnabled('next', page < pageCount);
    if (rows.length === 0) {
      this.#explainNoMatch();
      return;
    }

    const total = countOf(rows.length, view.rows === 'pools' ? 'pool' : 'node');
    const range = pageCount > 1 ? `${first + 1}–${first + this.#rows.length} of ` : '';
    const within =
      view.rows === 'pools' ? `, ${countOf(nodeCount, view.outcome || view.skip ? 'matching node' : 'node')}` : '';
    byId('range').textContent = range + total + within;
  }

  #explainNoMatch(): void {
    const { cluster, search } = this.#view;
    const found = search && this.#columns.length > 0 ? searchNodes(this.#data, search).length : 0;
    const link = element(
      'a',
      { href: linkTo({ cluster, search, rows: 'nodes' }) },
      `Show ${found === 1 ? 'it' : 'them'}`,
    );
    if (found === 0) byId('range').textContent = 'No node matches.';
    else
      byId('range').replaceChildren(`The search finds ${countOf(found, 'node')}, which the other filters hide. `, link);
  }

  #rankOfCell(view: View, { nodes }: Row, column: number): number {
    return rankOf(view, itemAt(talliesOf(this.#data, view, nodes, column), 0).outcome);
  }

  /** The data is sorted by the faults of all DaemonSets, which is not the order for a filtered view. */
  #sortWorstFirst(rows: Row[], view: View, columns: readonly number[]): void {
    const ranks = new Map(rows.map((row) => [row, this.#rankOfCell(view, row, itemAt(columns, 0))]));
    rows.sort((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
  }
}
