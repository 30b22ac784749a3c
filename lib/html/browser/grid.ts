import { countOf } from '../../base/wording.ts';
import { itemAt, LEGEND, MARKS, outcomeAt, type MapData, type MapFault, type MapOutcome, type Mark } from './data.ts';
import { byId, element } from './dom.ts';
import { matchesOutcome, reasonOf, talliesOf, type Row } from './filters.ts';
import { splitName } from './search.ts';
import { linkTo, type View } from './view.ts';

// The filters and the Enter key do the same, so these links need no tab stops.
const headingLink = (view: View, ...children: (Node | string)[]) =>
  element('a', { href: linkTo({ ...view, page: '' }), tabindex: '-1' }, ...children);

const worstOf = (faults: readonly MapFault[]) => MARKS.find((worst) => faults.some(({ mark }) => mark === worst));

const nodeFaultsIn = ({ nodes }: Row) => nodes.flatMap(({ faults }) => faults);

/** A fault of a whole DaemonSet or node has no cell, so its heading carries the mark. */
function headingMark(faults: readonly MapFault[], showsCount = false): HTMLElement | '' {
  const mark = worstOf(faults);
  if (!mark) return '';
  const worst = faults.filter((fault) => fault.mark === mark);
  const title = `${LEGEND[mark].label}: ${[...new Set(worst.map(({ reason }) => reason))].join(', ')}`;
  const count = showsCount ? element('small', {}, String(new Set(worst.map(({ node }) => node)).size)) : '';
  const attributes = { class: `mark whole ${mark}`, role: 'img', title, 'aria-label': title };
  return element('span', attributes, LEGEND[mark].symbol, count);
}

function columnHeading({ daemonSets, columnFaults }: MapData, view: View, column: number): HTMLElement {
  const id = itemAt(daemonSets, column);
  const nameAt = id.indexOf('/') + 1;
  const link = headingLink({ ...view, daemonset: id }, element('small', {}, id.slice(0, nameAt)), id.slice(nameAt));
  return element('th', { scope: 'col' }, link, headingMark(itemAt(columnFaults, column)));
}

/** The domain is what a fleet's names have in common, so it is set apart. */
function nodeLabel(name: string): HTMLElement {
  const { host, domain } = splitName(name);
  return element('span', {}, host, element('small', { class: 'domain' }, domain));
}

function rowHeading(view: View, row: Row): HTMLElement {
  const { name, nodes } = row;
  const [label, note] =
    view.rows === 'pools'
      ? [headingLink({ ...view, pool: name, rows: 'nodes' }, name), countOf(nodes.length, 'node')]
      : [nodeLabel(name), view.pool ? '' : itemAt(nodes, 0).pool];
  const mark = headingMark(nodeFaultsIn(row), view.rows === 'pools');
  return element('th', { scope: 'row' }, element('div', {}, label, element('small', {}, note), mark));
}

const symbolOf = ({ mark, skip }: MapOutcome) => LEGEND[mark].symbol + (skip?.letter ?? '');

/** The commonest outcome fills the cell. The worst, and the widest skip, are added so that neither hides the other. */
function gridCell(data: MapData, view: View, row: Row, column: number): HTMLElement {
  const tallies = talliesOf(data, view, row.nodes, column);
  const worst = itemAt(tallies, 0);
  const widestFirst = tallies.toSorted((a, b) => b.nodes.length - a.nodes.length);
  const commonest = itemAt(widestFirst, 0);
  const shown = new Set([commonest, worst, widestFirst.find(({ outcome }) => outcome.skip) ?? worst]);
  const parts = Array.from(shown, (tally) => {
    const { outcome, nodes } = tally;
    const reason = view.daemonset ? element('span', { class: 'reason' }, reasonOf(outcome)) : '';
    if (tally === commonest) return element('span', {}, symbolOf(outcome), reason);
    const count = element('small', {}, String(nodes.length));
    return element('span', { class: `mark ${outcome.mark}` }, symbolOf(outcome), count, reason);
  });

  const lines = tallies.map(({ outcome, nodes }) => {
    const count = view.rows === 'pools' ? ` on ${countOf(nodes.length, 'node')}` : '';
    return `${LEGEND[outcome.mark].label}${count}, ${reasonOf(outcome)}`;
  });
  const title = `${itemAt(data.daemonSets, column)} on ${row.name}: ${lines.join('; ')}`;
  const classes = commonest.outcome.mark + (matchesOutcome(view, worst.outcome) ? '' : ' unmatched');
  return element('td', { class: classes, tabindex: '-1', title, 'aria-label': title }, ...parts);
}

/** Explains the symbols and letters that these rows can show. */
function drawLegend(data: MapData, rows: readonly Row[], columns: readonly number[]): void {
  const nodes = rows.flatMap((row) => row.nodes);
  const shown = [...new Set(nodes.flatMap((node) => columns.map((column) => outcomeAt(data, node, column))))];
  const entry = (mark: string, symbol: string, label: string) =>
    element('li', {}, element('span', { class: `mark ${mark}` }, symbol), label);
  const marks = MARKS.filter((mark) => mark !== 'skipped' && shown.some((outcome) => outcome.mark === mark));
  const wholeEntries = (noun: string, used: (Mark | undefined)[]) =>
    MARKS.filter((mark) => used.includes(mark)).map((mark) =>
      entry(`whole ${mark}`, LEGEND[mark].symbol, `${LEGEND[mark].label}, of a whole ${noun}`),
    );
  const skips = [...new Map(shown.flatMap(({ skip }) => (skip ? [[skip.letter, skip.reason] as const] : [])))];
  skips.sort(([a], [b]) => a.length - b.length || a.localeCompare(b));
  byId('legend').replaceChildren(
    ...marks.map((mark) => entry(mark, LEGEND[mark].symbol, LEGEND[mark].label)),
    ...wholeEntries(
      'DaemonSet',
      columns.map((column) => worstOf(itemAt(data.columnFaults, column))),
    ),
    ...wholeEntries(
      'node',
      rows.map((row) => worstOf(nodeFaultsIn(row))),
    ),
  );
  byId('skips').replaceChildren(...skips.map(([letter, reason]) => entry('skipped', letter, reason)));
}

export function drawGrid(data: MapData, view: View, rows: readonly Row[], columns: readonly number[]): void {
  const corner = element('th', { scope: 'col' }, view.rows === 'pools' ? 'Pool' : 'Node');
  const headings = columns.map((column) => columnHeading(data, view, column));
  const lines = rows.map((row) =>
    element('tr', {}, rowHeading(view, row), ...columns.map((column) => gridCell(data, view, row, column))),
  );
  byId('grid').classList.toggle('single', view.daemonset !== '');
  byId('grid').replaceChildren(
    element('thead', {}, element('tr', {}, corner, ...headings)),
    element('tbody', {}, ...lines),
  );
  drawLegend(data, rows, columns);
}
