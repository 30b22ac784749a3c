import { shellCommand } from '../../base/shell.ts';
import { countOf, namesWithin } from '../../base/wording.ts';
import {
  isFinding,
  itemAt,
  LEGEND,
  outcomeAt,
  type MapData,
  type MapFault,
  type MapOutcome,
  type Step,
} from './data.ts';
import { byId, commandBox, element, faint } from './dom.ts';
import { rankOf, reasonOf, talliesOf, type Row } from './filters.ts';
import { patchChildren } from './patch.ts';
import { aliasesOf } from './search.ts';
import { linkTo, onlySkip, type View } from './view.ts';

/** The selected cell. */
interface Cell {
  data: MapData;
  view: View;
  row: Row;
  column: number;
}

const NAMES_WIDTH = 90;

const badge = ({ mark }: MapOutcome) => element('span', { class: `badge ${mark}` }, LEGEND[mark].label);

/** To the nodes of the cell's pool that have this outcome. */
function nodesLink({ view, row }: Cell, daemonset: string, { mark, reason, skip }: MapOutcome, count: number) {
  const { cluster, search } = view;
  const filters = { daemonset, outcome: isFinding(mark) ? reason : mark, skip: skip && onlySkip(skip.reason) };
  const href = linkTo({ cluster, search, pool: row.name, ...filters, rows: 'nodes' });
  return element('a', { href }, countOf(count, 'node'));
}

/** With the skip of its cell, if it has one, so that the filters treat the two alike. */
type Fault = MapFault & MapOutcome;

/** By cause, worst first. Among equals, the cell's own come before those of its whole DaemonSet or a whole node. */
function faultGroupsOf({ data, view, row, column }: Cell): Fault[][] {
  const id = itemAt(data.daemonSets, column);
  const own = new Map(data.faults.filter(({ daemonSet }) => daemonSet === id).map((fault) => [fault.node, fault]));
  const faults: Fault[] = [
    ...row.nodes.flatMap((node) => {
      const fault = own.get(node.name);
      return fault ? { ...fault, skip: outcomeAt(data, node, column).skip } : [];
    }),
    ...itemAt(data.columnFaults, column),
    ...row.nodes.flatMap((node) => node.faults),
  ];
  faults.sort((a, b) => rankOf(view, a) - rankOf(view, b));
  return [...Map.groupBy(faults, ({ mark, reason, skip }) => [mark, reason, skip?.letter].join()).values()];
}

function scopeOf(cell: Cell, group: readonly Fault[]): (HTMLElement | string)[] {
  const example = itemAt(group, 0);
  if (example.node === null) return [' of the whole DaemonSet'];
  if (cell.view.rows === 'nodes') return example.daemonSet === null ? [' of the whole node'] : [];
  return [' on ', nodesLink(cell, example.daemonSet ?? '', example, group.length)];
}

const stepParts = ({ lines, command }: Step) => [
  ...lines.map((line) => element('p', {}, line)),
  ...(command ? [commandBox(command)] : []),
];

/** Only the first is open, so that the command in sight is that of the worst. */
function faultEntry(cell: Cell, group: readonly Fault[], isFirst: boolean): HTMLElement {
  const example = itemAt(group, 0);
  const { mark, reason, what, lead, more, evidence } = example;
  const title = [badge(example), ' ', element('strong', {}, reason), ...scopeOf(cell, group)];
  const names = group.flatMap(({ node }) => node ?? []);
  const lines = evidence.map((line) => element('li', {}, line));
  const body = [
    ...(names.length > 1 ? [element('p', { class: 'faint' }, namesWithin(NAMES_WIDTH, names))] : []),
    element('p', {}, names.length > 1 ? 'For example: ' : '', what),
    ...stepParts(lead),
    element(
      'details',
      { class: 'more' },
      element('summary', {}, 'More'),
      ...stepParts(more),
      element('ul', {}, ...lines),
    ),
  ];
  const attributes = { class: 'fault', 'data-key': `${mark} ${reason}` };
  return isFirst
    ? element('div', attributes, element('p', {}, ...title), ...body)
    : element('details', attributes, element('summary', {}, ...title), ...body);
}

/** The outcomes for which no fault has an entry. */
function outcomeLines(cell: Cell, faults: readonly Fault[]): HTMLElement[] {
  const { data, view, row, column } = cell;
  return talliesOf(data, view, row.nodes, column)
    .filter(({ outcome }) => !faults.some(({ mark, reason }) => mark === outcome.mark && reason === outcome.reason))
    .map(({ outcome, nodes }) => {
      const link = nodesLink(cell, itemAt(data.daemonSets, column), outcome, nodes.length);
      return element('p', {}, badge(outcome), ' ', ...(view.rows === 'pools' ? [link, ': '] : []), reasonOf(outcome));
    });
}

function skippedPools({ data, column }: Cell): HTMLElement[] {
  const sizes = Map.groupBy(data.nodes, ({ pool }) => pool);
  const skips = data.nodes.flatMap(
    (node) => outcomeAt(data, node, column).skip?.obstacles.map((obstacle) => ({ obstacle, pool: node.pool })) ?? [],
  );
  const items = [...Map.groupBy(skips, ({ obstacle }) => obstacle)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([obstacle, nodes]) => {
      const pools = Array.from(
        Map.groupBy(nodes, ({ pool }) => pool),
        ([pool, { length }]) => (length === sizes.get(pool)?.length ? pool : `${countOf(length, 'node')} of ${pool}`),
      );
      return element('li', {}, element('strong', {}, pools.join(', ')), element('br', {}), obstacle);
    });
  if (items.length === 0) return [];
  return [element('h4', {}, 'Every pool that it skips'), element('ul', { id: 'skipped-pools' }, ...items)];
}

function explainCommand({ data, view, row, column }: Cell, inSight?: string): HTMLElement[] {
  const { daemonSets, explainFlags } = data;
  // `explain` knows no placement of a DaemonSet that is absent.
  const isAbsent = itemAt(data.columnFaults, column).some(({ reason }) => /^absent\/(?!no-nodes)/.test(reason));
  const subject = [itemAt(daemonSets, column), ...(view.rows === 'nodes' && !isAbsent ? [row.name] : [])];
  const input = explainFlags.includes('--filename=-') ? ', with the same dump on standard input' : '';
  const command = [shellCommand(['everynode', 'explain', ...subject]), ...explainFlags].join(' ');
  return command === inSight && !input ? [] : [element('h4', {}, `To ask the CLI${input}`), commandBox(command)];
}

export function showDetails(cell: Cell): void {
  const { data, view, row, column } = cell;
  const groups = faultGroupsOf(cell);
  const entries = groups.map((group, at) => faultEntry(cell, group, at === 0));
  const outcomes = outcomeLines(
    cell,
    groups.map((group) => itemAt(group, 0)),
  );
  const node = itemAt(row.nodes, 0);
  patchChildren(byId('details'), [
    element('h3', {}, itemAt(data.daemonSets, column), faint(' on '), row.name),
    ...(view.rows === 'pools'
      ? [...entries, ...outcomes, ...skippedPools(cell)]
      : [element('p', { class: 'faint' }, [node.pool, ...aliasesOf(node)].join(' · ')), ...outcomes, ...entries]),
    ...explainCommand(cell, groups[0]?.[0]?.lead.command),
  ]);
}
