import { MARKS, outcomeAt, type MapData, type MapNode, type MapOutcome } from './data.ts';
import { searchNodes } from './search.ts';
import { onlySkip, type View } from './view.ts';

export const matchesOutcome = (view: View, { mark, reason, skip }: MapOutcome): boolean =>
  (['', mark].includes(view.outcome) || (view.outcome === reason && mark !== 'settling')) &&
  (view.skip === '' || (skip !== undefined && [onlySkip(skip.reason), ...skip.obstacles].includes(view.skip)));

/** A pool or a node. */
export interface Row {
  name: string;
  nodes: MapNode[];
}

export interface Matches {
  rows: Row[];
  /** Indexes into the DaemonSets. */
  columns: number[];
  nodeCount: number;
}

export function applyFilters(data: MapData, view: View): Matches {
  const columns = data.daemonSets.flatMap((name, column) => (['', name].includes(view.daemonset) ? column : []));
  const hasOutcome = (node: MapNode) =>
    columns.some((column) => matchesOutcome(view, outcomeAt(data, node, column))) ||
    (view.daemonset === '' && node.faults.some((fault) => matchesOutcome(view, fault)));
  const nodes = searchNodes(data, view.search).filter(({ pool }) => ['', pool].includes(view.pool));
  const groups = Map.groupBy(nodes, ({ name, pool }) => (view.rows === 'pools' ? pool : name));
  return {
    rows: Array.from(groups, ([name, members]) => ({ name, nodes: members })).filter((row) =>
      row.nodes.some(hasOutcome),
    ),
    columns,
    nodeCount: nodes.filter(hasOutcome).length,
  };
}

/** The nodes on which one DaemonSet has the same outcome. */
export interface Tally {
  outcome: MapOutcome;
  nodes: MapNode[];
}

/** Sorts first the worst of the outcomes that the view asks for. */
export const rankOf = (view: View, outcome: MapOutcome): number =>
  MARKS.indexOf(outcome.mark) + (matchesOutcome(view, outcome) ? 0 : MARKS.length);

export const talliesOf = (data: MapData, view: View, nodes: readonly MapNode[], column: number): Tally[] =>
  Array.from(
    Map.groupBy(nodes, (node) => outcomeAt(data, node, column)),
    ([outcome, members]) => ({ outcome, nodes: members }),
  ).sort((a, b) => rankOf(view, a.outcome) - rankOf(view, b.outcome) || b.nodes.length - a.nodes.length);

/** Such as "likely-gap/taint: does not tolerate dedicated=batch:NoSchedule". */
export const reasonOf = ({ reason, skip }: MapOutcome): string =>
  skip && skip.reason !== reason ? `${reason}: ${skip.reason}` : reason;
