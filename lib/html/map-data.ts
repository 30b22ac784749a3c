import { getOrMake } from '../base/memo.ts';
import { shellCommand } from '../base/shell.ts';
import { byName } from '../base/wording.ts';
import type { Placement } from '../coverage/fleet.ts';
import { poolOf } from '../coverage/pools.ts';
import { entriesFor, requires } from '../coverage/required.ts';
import { absent } from '../coverage/rules/absent.ts';
import type { Finding } from '../findings/finding.ts';
import { scanFlagsOf, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import { causeOf, nodeNamesIn, outcomesIn, type PlacementOutcome } from '../scan/outcome.ts';
import type { Report } from '../scan/report.ts';
import type { ScanOptions, ScanResult } from '../scan/scan.ts';
import { describeSkip, skipOf, type Skip } from '../scan/skips.ts';
import { summariesOf } from '../scan/summary.ts';
import {
  itemAt,
  mapText,
  MARKS,
  type MapFault,
  type MapOutcome,
  type MapSkip,
  type Mark,
  type PackedMap,
} from './browser/data.ts';
import { textOf } from './finding-text.ts';
import { byCounts } from './order.ts';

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

/** Lists each value once. */
class Table<Value> {
  readonly values: Value[] = [];
  readonly #indexes = new Map<string, number>();

  indexOf(key: string, make: () => Value): number {
    return getOrMake(this.#indexes, key, () => this.values.push(make()) - 1);
  }
}

type Share = (text: string) => number;

/** Findings and settling faults, worst first. */
type Marked = { finding: Finding; mark: Mark }[];

const obstaclesIn = ({ by, constraint }: Skip) =>
  (by === 'taint' ? constraint.split(', ') : [constraint]).map((each) => describeSkip({ by, constraint: each }));

/** Gives each reason for a skip a letter, as it is first met. */
function skipsIn({ settings }: ScanResult): (placement: Placement) => MapSkip | undefined {
  const known = new Map<string, MapSkip>();
  return (placement) => {
    const skip = skipOf(placement, settings);
    if (!skip) return undefined;
    const reason = describeSkip(skip);
    return getOrMake(known, reason, () => ({ letter: letterAt(known.size), reason, obstacles: obstaclesIn(skip) }));
  };
}

/** The one finding of an absent DaemonSet fills its cells on the nodes that require it. */
function cellOutcomesIn(scan: ScanResult, marked: Marked): (placement: Placement) => MapOutcome {
  const [outcomeOf, skipAt] = [outcomesIn(scan), skipsIn(scan)];
  const absences = new Map(
    marked.filter(({ finding }) => finding.rule === absent.name).map((each) => [each.finding.daemonSet, each]),
  );
  return (placement) => {
    const { daemonSetId, daemonSet, node } = placement;
    const outcome = outcomeOf(placement);
    const absence = !daemonSet && outcome.kind === 'skipped' && absences.get(daemonSetId);
    if (absence) {
      return node && entriesFor(daemonSetId, scan.settings).some((entry) => requires(entry, node))
        ? { mark: absence.mark, reason: causeOf(absence.finding) }
        : { mark: 'deleted', reason: 'the DaemonSet does not exist' };
    }
    const skip = outcome.fault || outcome.kind === 'skipped' ? skipAt(placement) : undefined;
    return { mark: markOf(outcome, skip), reason: outcome.reason, skip };
  };
}

function identityOf(name: string, { fleet, settings }: ScanResult, share: Share) {
  const node = fleet.node(name);
  const id = node?.providerId;
  const cut = (id?.lastIndexOf('/') ?? 0) + 1;
  const provider: [number, string] | undefined = id ? [share(id.slice(0, cut)), id.slice(cut)] : undefined;
  return { name, pool: (node && poolOf(node, settings)) ?? NO_POOL, ips: node?.ips, provider };
}

function gridOf(
  daemonSets: readonly string[],
  scan: ScanResult,
  marked: Marked,
  share: Share,
): Pick<PackedMap, 'outcomes' | 'patterns' | 'nodes'> {
  const outcomeOf = cellOutcomesIn(scan, marked);
  const [outcomes, patterns] = [new Table<MapOutcome>(), new Table<number[]>()];
  const nodeFaults = Map.groupBy(marked, ({ finding }) => (finding.daemonSet === null ? finding.node : null));
  const rows = nodeNamesIn(scan).map((name) => {
    const cells = daemonSets.map((id) => {
      const outcome = outcomeOf(scan.fleet.placement(id, name));
      return outcomes.indexOf(`${outcome.mark} ${outcome.skip?.letter ?? ''} ${outcome.reason}`, () => outcome);
    });
    const marks = [...cells.map((at) => itemAt(outcomes.values, at)), ...(nodeFaults.get(name) ?? [])];
    return {
      node: { ...identityOf(name, scan, share), pattern: patterns.indexOf(cells.join(), () => cells) },
      faultCounts: FAULTY.map((faulty) => marks.filter(({ mark }) => mark === faulty).length),
    };
  });
  rows.sort(
    (a, b) =>
      byCounts(a.faultCounts, b.faultCounts) || byName(a.node.pool, b.node.pool) || byName(a.node.name, b.node.name),
  );
  return { outcomes: outcomes.values, patterns: patterns.values, nodes: rows.map(({ node }) => node) };
}

function mapFault({ finding, mark }: Marked[number], target: CommandTarget, share: Share): MapFault<number> {
  const { daemonSet, node } = finding;
  return { daemonSet, node, mark, reason: causeOf(finding), ...mapText(textOf(finding, target), share) };
}

/** Worst first, with those that are absent. */
function columnsOf(report: Report, { fleet }: ScanResult, marked: Marked): string[] {
  const faulty = marked.flatMap(({ finding }) => finding.daemonSet ?? []);
  const ids = new Set([...summariesOf(report).map(({ name }) => name), ...fleet.daemonSetIds(), ...faulty]);
  const rankOf = (id: string) => {
    const worst = report.findings.find(({ daemonSet }) => daemonSet === id);
    return worst ? MARKS.indexOf(worst.severity) : MARKS.length;
  };
  return Array.from(ids, (id) => ({ id, rank: rankOf(id) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ id }) => id);
}

export function mapDataOf(report: Report, scan: ScanResult, options: ScanOptions): PackedMap {
  const marked: Marked = [
    ...report.findings.map((finding) => ({ finding, mark: finding.severity })),
    ...report.settling.map((finding) => ({ finding, mark: 'settling' as const })),
  ];
  const texts = new Table<string>();
  const share = (text: string) => texts.indexOf(text, () => text);
  const daemonSets = columnsOf(report, scan, marked);
  return {
    daemonSets,
    ...gridOf(daemonSets, scan, marked, share),
    faults: marked.map((each) => mapFault(each, scan.target, share)),
    texts: texts.values,
    explainFlags: scanFlagsOf({ ...options, ...scan.target }).map((flag) => shellCommand([flag])),
  };
}
