import { shellCommand } from '../base/shell.ts';
import { byName } from '../base/wording.ts';
import type { Placement } from '../coverage/fleet.ts';
import { poolOf } from '../coverage/pools.ts';
import { causeLinesOf, type Finding } from '../findings/finding.ts';
import { scanFlagsOf } from '../kubernetes/cluster-flags.ts';
import { instanceIdOf } from '../kubernetes/provider-id.ts';
import { causeOf, nodeNamesIn, outcomesIn, type PlacementOutcome } from '../scan/outcome.ts';
import type { Report } from '../scan/report.ts';
import type { ScanOptions, ScanResult } from '../scan/scan.ts';
import { describeSkip, skipOf } from '../scan/skips.ts';
import { summariesOf } from '../scan/summary.ts';
import type { MapData, MapFault, MapNode, MapOutcome, MapSkip, Mark } from './browser/data.ts';

/** Worst first. Each has a shape of its own, so that none is distinguished by colour alone. A skip shows its letter. */
const LEGEND: MapData['legend'] = {
  critical: { symbol: '✕', label: 'Critical' },
  warning: { symbol: '▲', label: 'Warning' },
  info: { symbol: '◆', label: 'Info' },
  unjudged: { symbol: '?', label: 'Not judged' },
  settling: { symbol: '◐', label: 'Settling' },
  uncovered: { symbol: '○', label: 'Uncovered' },
  skipped: { symbol: '', label: 'Skipped' },
  covered: { symbol: '✓', label: 'Covered' },
  ignored: { symbol: '⊘', label: 'Ignored' },
  deleted: { symbol: '–', label: 'Deleted' },
};

const MARKS = Object.keys(LEGEND) as Mark[];
const FAULTY = MARKS.slice(0, MARKS.indexOf('skipped'));

/** No label can have this value. */
const NO_POOL = '(no pool)';

function markOf({ kind, fault }: PlacementOutcome, skip: MapSkip | undefined): Mark {
  if (kind === 'finding') return fault?.severity ?? 'warning';
  return kind === 'skipped' && !skip ? 'deleted' : kind;
}

/** A to Z, then AA. */
const letterAt = (index: number): string =>
  (index < 26 ? '' : letterAt(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));

/** Most critical cells first, then most warnings, and so on. */
const byFaultCounts = (a: number[], b: number[]) => a.reduce((order, count, at) => order || (b[at] ?? 0) - count, 0);

const named = (name: string) => ({ name, quoted: shellCommand([name]) });

function identityOf(name: string, { fleet, settings }: ScanResult): Omit<MapNode, 'cells'> {
  const node = fleet.node(name);
  const aliases = [instanceIdOf(node?.providerId) ?? [], node?.ips ?? []].flat();
  return { ...named(name), pool: (node && poolOf(node, settings)) ?? NO_POOL, aliases };
}

/** Most cells have the same outcome, so each outcome is listed once and cells refer to it. */
function gridOf(daemonSetIds: readonly string[], scan: ScanResult): Pick<MapData, 'outcomes' | 'nodes'> {
  const outcomeOf = outcomesIn(scan);
  const outcomes: MapOutcome[] = [];
  const indexes = new Map<string, number>();
  const letters = new Map<string, string>();
  const lettered = (reason: string): MapSkip => {
    const letter = letters.get(reason) ?? letterAt(letters.size);
    letters.set(reason, letter);
    return { letter, reason };
  };
  const cellOf = (placement: Placement) => {
    const outcome = outcomeOf(placement);
    const found = outcome.fault || outcome.kind === 'skipped' ? skipOf(placement, scan.settings) : undefined;
    const skip = found && lettered(describeSkip(found));
    const [mark, reason] = [markOf(outcome, skip), outcome.reason];
    const key = [mark, skip?.letter, reason].join();
    const index = indexes.get(key) ?? outcomes.push({ mark, reason, skip }) - 1;
    indexes.set(key, index);
    return index;
  };
  const rows = nodeNamesIn(scan).map((name) => {
    const cells = daemonSetIds.map((id) => cellOf(scan.fleet.placement(id, name)));
    const faultCounts = FAULTY.map((mark) => cells.filter((at) => outcomes[at]?.mark === mark).length);
    return { node: { ...identityOf(name, scan), cells }, faultCounts };
  });
  rows.sort(
    (a, b) =>
      byFaultCounts(a.faultCounts, b.faultCounts) ||
      byName(a.node.pool, b.node.pool) ||
      byName(a.node.name, b.node.name),
  );
  return { outcomes, nodes: rows.map(({ node }) => node) };
}

function mapFault(finding: Finding, mark: Mark): MapFault {
  const { daemonSet, node, since, summary, nextStep } = finding;
  const evidence = [...finding.evidence, ...causeLinesOf(finding)];
  return { daemonSet, node, mark, cause: causeOf(finding), since, summary, evidence, nextStep };
}

export function mapDataOf(report: Report, scan: ScanResult, options: ScanOptions): MapData {
  const daemonSetIds = [...new Set([...summariesOf(report).map(({ name }) => name), ...scan.fleet.daemonSetIds()])];
  return {
    legend: LEGEND,
    daemonSets: daemonSetIds.map(named),
    ...gridOf(daemonSetIds, scan),
    faults: [
      ...report.findings.map((finding) => mapFault(finding, finding.severity)),
      ...report.settling.map((fault) => mapFault(fault, 'settling')),
    ],
    explainFlags: scanFlagsOf({ ...options, ...scan.target }).map((flag) => shellCommand([flag])),
  };
}
