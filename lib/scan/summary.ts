// What the table and the page both say about a report.

import { describeDuration } from '../base/time.ts';
import { byName, countOf, namesWithin } from '../base/wording.ts';
import type { Severity } from '../coverage/fault.ts';
import { marks } from '../coverage/marks.ts';
import { isNodeFault } from '../coverage/rules/index.ts';
import type { Finding } from '../findings/finding.ts';
import { widestKeyOf } from '../notify/incidents/grouping.ts';
import { distinct } from '../notify/incidents/summary.ts';
import { describeOpenBreaker } from '../safety/breaker.ts';
import { bySeverity, SEVERITIES, type Findings } from './findings.ts';
import { causeOf } from './outcome.ts';
import type { DaemonSetReport, Report } from './report.ts';
import { inPools, poolsAmong, type Pools } from './skips.ts';

/** Findings with one cause. */
export interface FindingGroup {
  severity: Severity;
  cause: string;
  /** Such as "kube-system/cni on 40 nodes: a, b, c and 37 more". */
  subject: string;
  /** A sentence on the findings besides the example, such as "Also on b, c and 37 more." */
  others?: string;
  /** Set if all of the findings concern one DaemonSet. */
  daemonSet?: string;
  /** The age of the oldest finding. */
  age: string;
  count: number;
  example: Finding;
  /** The group that probably causes this one. */
  lead?: FindingGroup;
}

/** An entry shows one finding's evidence, so an incident is split by the reasons of its findings. */
const incidentOf = (finding: Finding) =>
  `${widestKeyOf(finding)} ${finding.cause} ${isNodeFault(finding) ? '' : (finding.reason ?? '')}`;

function subjectOf(daemonSets: readonly string[], nodes: readonly string[], pools: Pools): string {
  const who = daemonSets.length > 2 ? countOf(daemonSets.length, 'DaemonSet') : daemonSets.join(' and ');
  const where =
    nodes.length > 1
      ? `${countOf(nodes.length, 'node')}${inPools(pools)}: ${namesWithin(45, nodes)}`
      : nodes.join() + inPools(pools);
  return [who, where].filter(Boolean).join(' on ');
}

function besides(own: string | null, names: readonly string[], noun: string): string {
  const others = names.filter((name) => name !== own);
  return others.join().length <= 30 ? others.join(', ') : countOf(others.length, `other ${noun}`);
}

function othersOf(example: Finding, daemonSets: readonly string[], nodes: readonly string[], pools: Pools) {
  if (nodes.length < 2)
    return daemonSets.length > 1 ? `Also ${besides(example.daemonSet, daemonSets, 'DaemonSet')}.` : undefined;
  return daemonSets.length > 1
    ? `In all, ${countOf(daemonSets.length, 'DaemonSet')} on ${countOf(nodes.length, 'node')}${inPools(pools)}.`
    : `Also on ${besides(example.node, nodes, 'node')}${inPools(pools)}.`;
}

function groupOf(members: readonly Finding[], judgedAt: string): FindingGroup {
  const example = members.reduce((worst, each) => (bySeverity(each, worst) < 0 ? each : worst));
  const since = members.reduce((oldest, each) => Math.min(oldest, Date.parse(each.since)), Infinity);
  const daemonSets = distinct(members.map(({ daemonSet }) => daemonSet));
  const nodes = distinct(members.map(({ node }) => node));
  const pools = poolsAmong([...new Map(members.map(({ node, pool }) => [node, pool])).values()]);
  return {
    severity: example.severity,
    cause: causeOf(example),
    subject: subjectOf(daemonSets, nodes, pools),
    others: othersOf(example, daemonSets, nodes, pools),
    daemonSet: daemonSets.length === 1 ? daemonSets[0] : undefined,
    age: describeDuration(Date.parse(judgedAt) - since),
    count: members.length,
    example,
  };
}

/** Worst first, then widest. A group that another causes follows that one. */
export function groupsOf(findings: readonly Finding[], judgedAt: string, keyOf = incidentOf): FindingGroup[] {
  const groupById = new Map<string | undefined, FindingGroup>();
  for (const members of Map.groupBy(findings, keyOf).values()) {
    const group = groupOf(members, judgedAt);
    for (const { id } of members) groupById.set(id, group);
  }
  const groups = [...new Set(groupById.values())].sort((a, b) => bySeverity(a, b) || b.count - a.count);
  for (const group of groups) {
    const lead = groupById.get(group.example.causedBy);
    if (lead !== group) group.lead = lead;
  }
  const byLead = Map.groupBy(groups, (group) => group.lead ?? group);
  return [...byLead].flatMap(([lead, members]) => members.toSorted((a, b) => Number(b === lead) - Number(a === lead)));
}

export type DaemonSetSummary = DaemonSetReport & { worst?: Severity; findingCount: number; isIgnored: boolean };

/** The DaemonSets, worst first. */
export function summariesOf({ daemonSets, findings, ignored }: Report): DaemonSetSummary[] {
  const byDaemonSet = Map.groupBy(findings, ({ daemonSet }) => daemonSet);
  const rank = ({ worst }: DaemonSetSummary) => (worst ? SEVERITIES.indexOf(worst) : SEVERITIES.length);
  const gap = ({ eligible, covered, isIgnored }: DaemonSetSummary) => (isIgnored ? -1 : eligible - covered);
  return daemonSets
    .map((daemonSet): DaemonSetSummary => {
      const own = byDaemonSet.get(daemonSet.name) ?? [];
      const worst = SEVERITIES.find((severity) => own.some((finding) => finding.severity === severity));
      return { ...daemonSet, worst, findingCount: own.length, isIgnored: ignored.daemonSets.includes(daemonSet.name) };
    })
    .sort((a, b) => rank(a) - rank(b) || gap(b) - gap(a) || byName(a.name, b.name));
}

/** The controller's count, if it differs from ours. */
export const controllerCountOf = ({ eligible, covered, controller: { desired, ready } }: DaemonSetReport): string =>
  desired === eligible && ready === covered ? '' : `${ready} of ${desired}`;

export interface Note {
  label: string;
  text: string;
}

export const caveatsOf = ({ omissions, warnings }: Pick<Report, 'omissions' | 'warnings'>): Note[] => [
  ...warnings.map((text) => ({ label: 'Warning', text })),
  ...omissions.map((text) => ({ label: 'Left out', text })),
];

export function notesOf(report: Report): Note[] {
  const ignored = (noun: string, names: string[]) =>
    names.length === 0
      ? []
      : [{ label: 'Ignored', text: `${countOf(names.length, noun)} with ${marks.ignore}: ${namesWithin(200, names)}` }];
  return [
    ...Array.from(
      Map.groupBy(report.unjudged, ({ error }) => error),
      ([error, subjects]) => ({
        label: 'Not judged',
        text: `${namesWithin(
          100,
          subjects.map(({ id }) => id),
        )}: ${error}`,
      }),
    ),
    ...(report.breaker.open ? [{ label: 'Warning', text: describeOpenBreaker(report.breaker) }] : []),
    ...caveatsOf(report),
    ...ignored('DaemonSet', report.ignored.daemonSets),
    ...ignored('node', report.ignored.nodes),
  ];
}

export function totalsOf({ findings, settling, unjudged }: Findings & { unjudged: readonly unknown[] }): string {
  const counts = SEVERITIES.flatMap((severity) => {
    const count = findings.filter((finding) => finding.severity === severity).length;
    return count === 0 ? [] : [`${count} ${severity}`];
  });
  return [
    findings.length === 0 ? 'No findings' : `${countOf(findings.length, 'finding')} (${counts.join(', ')})`,
    ...(settling.length === 0 ? [] : [`${settling.length} settling`]),
    ...(unjudged.length === 0 ? [] : [`${unjudged.length} not judged`]),
  ].join(', ');
}

export const scopeOf = ({ daemonSets, nodeCount, source, judgedAt }: Report): string =>
  `${countOf(daemonSets.length, 'DaemonSet')} on ${countOf(nodeCount, 'node')}, from ${source}, as of ${judgedAt}`;
