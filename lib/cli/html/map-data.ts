import { placementId } from '../../coverage/fault.ts';
import type { Placement } from '../../coverage/fleet.ts';
import { shellCommand } from '../../coverage/shell.ts';
import { outcomesIn, type Outcome } from '../outcome.ts';
import { standingsOf } from '../scan/digest.ts';
import type { Report } from '../scan/report.ts';
import type { Survey } from '../survey.ts';
import { byName } from '../wording.ts';
import type { MapData, MapOutcome, Mark } from './browser/data.d.ts';

/** Worst first. Each has a shape of its own, so that none is told by colour alone. */
export const LEGEND: MapData['legend'] = {
  critical: { symbol: '✕', label: 'Critical' },
  warning: { symbol: '▲', label: 'Warning' },
  unjudged: { symbol: '?', label: 'Not judged' },
  settling: { symbol: '◐', label: 'Settling' },
  uncovered: { symbol: '○', label: 'Uncovered' },
  covered: { symbol: '✓', label: 'Covered' },
  skipped: { symbol: '–', label: 'Skipped' },
  ignored: { symbol: '⊘', label: 'Ignored' },
};

const MARKS = Object.keys(LEGEND) as Mark[];
const FAULTY = MARKS.slice(0, MARKS.indexOf('covered'));

function markOf({ kind, fault }: Outcome): Mark {
  if (kind !== 'finding') return kind;
  return fault?.severity === 'critical' ? 'critical' : 'warning';
}

/** Most critical cells first, then most warnings, and so on. */
const byTrouble = (a: number[], b: number[]) => a.reduce((order, count, at) => order || (b[at] ?? 0) - count, 0);

function rowsOf(names: string[], survey: Survey, cellOf: (placement: Placement) => number) {
  const { fleet, faults } = survey;
  const nodes = new Set([...fleet.view.nodes.map(({ name }) => name), ...faults.flatMap((f) => f.nodeName ?? [])]);
  return Array.from(nodes, (name) => ({
    name,
    word: shellCommand([name]),
    cells: names.map((daemonSetId) => cellOf(fleet.placement(daemonSetId, name))),
  }));
}

export function mapDataOf(report: Report, survey: Survey): MapData {
  const outcomeOf = outcomesIn(survey);
  const outcomes: MapOutcome[] = [];
  const indexes = new Map<string, number>();
  const cellOf = (placement: Placement) => {
    const outcome = outcomeOf(placement);
    const [mark, reason] = [markOf(outcome), outcome.reason];
    const index = indexes.get(mark + reason) ?? outcomes.push({ mark, reason }) - 1;
    indexes.set(mark + reason, index);
    return index;
  };
  const troubleIn = (cells: number[]) => FAULTY.map((mark) => cells.filter((at) => outcomes[at]?.mark === mark).length);

  const faults = [...report.findings, ...report.settling];
  const names = [
    ...new Set([...standingsOf(report).map(({ name }) => name), ...faults.flatMap((f) => f.daemonSet ?? [])]),
  ];
  const nodes = rowsOf(names, survey, cellOf)
    .map((row) => ({ row, trouble: troubleIn(row.cells) }))
    .sort((a, b) => byTrouble(a.trouble, b.trouble) || byName(a.row.name, b.row.name))
    .map(({ row }) => row);
  return {
    legend: LEGEND,
    outcomes,
    daemonSets: names.map((name) => ({ name, word: shellCommand([name]) })),
    nodes,
    faults: faults.flatMap(({ daemonSet, node, since, summary, evidence, nextStep }) =>
      daemonSet && node ? [{ id: placementId(daemonSet, node), since, summary, evidence, nextStep }] : [],
    ),
  };
}
