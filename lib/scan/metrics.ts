import { AggregatorRegistry, Counter, Gauge, Registry } from 'prom-client';
import type { PoolCount } from '../availability/survey.ts';
import { printable } from '../base/printable.ts';
import { SECOND_MS } from '../base/time.ts';
import type { Coverage } from '../coverage/judge.ts';
import type { Report } from './report.ts';

/** What the metrics need of a report. */
export type Figures = Pick<Report, 'judgedAt' | 'findings'> & {
  daemonSets: readonly Coverage[];
  unjudged: readonly unknown[];
};

const DAEMON_SET = ['namespace', 'daemonset'];

function labelsOf(daemonSetId: string | null): Record<string, string> {
  const [namespace = '', daemonset = ''] = printable(daemonSetId ?? '').split('/');
  return { namespace, daemonset };
}

const gaugeIn = (registry: Registry, name: string, help: string, labelNames: string[] = []) =>
  new Gauge({ name: `everynode_${name}`, help, labelNames, registers: [registry] });

function registryOf(isCurrent: boolean, judgedAt: string | undefined): Registry {
  const registry = new Registry();
  gaugeIn(registry, 'scan_success', '1 if the figures are current, 0 if there are none.').set(Number(isCurrent));
  gaugeIn(registry, 'last_scan_timestamp_seconds', 'When the last scan that succeeded began; 0 if none has.').set(
    judgedAt === undefined ? 0 : Date.parse(judgedAt) / SECOND_MS,
  );
  return registry;
}

/** No label names a node, so the number of series does not grow with the cluster. */
function figuresOf({ judgedAt, daemonSets, findings, unjudged }: Figures): Registry {
  const registry = registryOf(true, judgedAt);

  const eligible = gaugeIn(registry, 'nodes_eligible', 'Nodes on which the DaemonSet belongs.', DAEMON_SET);
  const covered = gaugeIn(registry, 'nodes_covered', 'Eligible nodes on which its pod serves.', DAEMON_SET);
  for (const each of daemonSets) {
    eligible.set(labelsOf(each.name), each.eligible);
    covered.set(labelsOf(each.name), each.covered);
  }

  const labelNames = [...DAEMON_SET, 'pool', 'rule', 'cause', 'severity'];
  const found = gaugeIn(registry, 'findings', 'Faults that have outlasted their grace period.', labelNames);
  for (const { daemonSet, pool = '', rule, cause, severity } of findings)
    found.inc({ ...labelsOf(daemonSet), pool: printable(pool), rule, cause, severity });

  gaugeIn(registry, 'unjudged_subjects', 'Subjects on which a rule failed.').set(unjudged.length);
  return registry;
}

/** In Prometheus's text format. */
export const metricsOf = (figures: Figures): Promise<string> => figuresOf(figures).metrics();

/** Every series has the label `context`. One that could not be read has no report. */
export async function metricsByContext(scans: readonly { context: string; report?: Report }[]): Promise<string> {
  const labelled = scans.map(({ context, report }) => {
    const registry = report ? figuresOf(report) : registryOf(false, undefined);
    registry.setDefaultLabels({ context: printable(context) });
    return registry.getMetricsAsJSON();
  });
  return AggregatorRegistry.aggregate(await Promise.all(labelled)).metrics();
}

/** While the cluster cannot be read. Prometheus would stamp an old figure with the time of the scrape. */
export const blindMetricsOf = (lastJudgedAt: string | undefined): Promise<string> =>
  registryOf(false, lastJudgedAt).metrics();

const NODE_SECONDS = {
  wanted: 'Time for which nodes were meant to have the daemon, while everynode could see them.',
  unserved: 'The part of the wanted time in which no pod of it served.',
  exposed: 'The part of the unserved time in which the node ran a workload.',
} as const;

/** The counters of `serve`, from totals in node-seconds. */
export function nodeSecondsMetricsOf(totals: readonly PoolCount[]): Promise<string> {
  const registry = new Registry();
  for (const kind of ['wanted', 'unserved', 'exposed'] as const) {
    const [name, help] = [`everynode_${kind}_node_seconds_total`, NODE_SECONDS[kind]];
    const counter = new Counter({ name, help, labelNames: [...DAEMON_SET, 'pool'], registers: [registry] });
    for (const total of totals)
      counter.inc({ ...labelsOf(total.daemonSet), pool: printable(total.pool ?? '') }, total[kind]);
  }
  return registry.metrics();
}
