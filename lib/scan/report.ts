import { messageOf } from '../base/errors.ts';
import { timestamp } from '../base/time.ts';
import { byName } from '../base/wording.ts';
import type { Coverage } from '../coverage/judge.ts';
import { breakerOf, type Breaker } from '../safety/breaker.ts';
import { areHarmless, findingsAmong, type Findings } from './findings.ts';
import { outcomesIn } from './outcome.ts';
import type { ScanResult } from './scan.ts';
import { skipsAmong, type SkipGroup } from './skips.ts';

export interface DaemonSetReport extends Coverage {
  /** What the DaemonSet's own status says. */
  controller: { desired: number; ready: number };
  /** The nodes whose outcome is `skipped`, commonest reason first. */
  skips: SkipGroup[];
}

/** What `scan -o json` prints. The table and the page are drawn from it. */
export interface Report extends Findings {
  schemaVersion: 1;
  source: string;
  judgedAt: string;
  nodeCount: number;
  daemonSets: DaemonSetReport[];
  ignored: { daemonSets: string[]; nodes: string[] };
  unjudged: { id: string; error: string }[];
  omissions: string[];
  warnings: string[];
  /** By the DaemonSets that were scanned. */
  breaker: Breaker;
}

function daemonSetReports(scan: ScanResult): DaemonSetReport[] {
  const outcomeOf = outcomesIn(scan);
  return scan.coverage.map(({ name, eligible, covered, settling }) => {
    const { desired = 0, ready = 0 } = scan.fleet.daemonSet(name)?.status ?? {};
    const faultless = scan.fleet.nodeNamesFor(name).flatMap((node) => {
      const placement = scan.fleet.placement(name, node);
      return placement.eligibility?.kind !== 'eligible' && outcomeOf(placement).kind === 'skipped' ? placement : [];
    });
    return { name, eligible, covered, settling, controller: { desired, ready }, skips: skipsAmong(faultless, scan) };
  });
}

export function reportOf(scan: ScanResult): Report {
  const { fleet, faults, unjudged, omissions, warnings, source, now } = scan;
  const { nodes, daemonSets } = fleet.view;
  return {
    schemaVersion: 1,
    source,
    judgedAt: timestamp(now),
    nodeCount: nodes.length,
    ...findingsAmong(faults, scan),
    daemonSets: daemonSetReports(scan),
    ignored: {
      daemonSets: daemonSets.flatMap(({ ignored, id }) => (ignored ? [id] : [])).sort(byName),
      nodes: nodes.flatMap(({ ignored, name }) => (ignored ? [name] : [])).sort(byName),
    },
    unjudged: unjudged.map(({ id, error }) => ({ id, error: messageOf(error) })),
    omissions,
    warnings,
    breaker: breakerOf(scan, scan.settings),
  };
}

export const isClean = ({ findings, unjudged }: Report): boolean => areHarmless(findings) && unjudged.length === 0;
