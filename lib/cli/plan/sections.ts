// A plan in words, for the table and the Markdown alike.

import { countOf, someOf } from '../../base/wording.ts';
import type { Removal } from '../../plan/predict/plan.ts';
import {
  hasStartupProblem,
  isHarm,
  type DaemonSetReport,
  type Effect,
  type PlanReport,
  type PoolCoverage,
  type PoolReport,
} from '../../plan/report.ts';
import type { Tone } from '../colour.ts';

export interface Line {
  text: string;
  tone?: Tone;
}

export interface Section {
  name: string;
  summary: string;
  lines: Line[];
}

const REMOVALS: Record<Removal, string> = {
  'at-once': 'removed at once',
  rollout: 'removed by the rollout',
  restart: 'stays until its next restart, and then does not return',
};

function placeOf({ pool, nodes }: Effect): string {
  return pool === undefined ? countOf(nodes.length, 'node') : `${countOf(nodes.length, 'node')} of pool ${pool}`;
}

function linesOfEffect(effect: Effect): Line[] {
  const { kind, pool = '', isWholePool, nodes, workloads, expectation, because = '', removal } = effect;
  const detail: Line = { text: `  ${someOf(nodes)}${removal ? `: ${REMOVALS[removal]}` : ''}`, tone: 'faint' };
  const facts = [
    ...(isWholePool ? [countOf(nodes.length, 'node')] : []),
    countOf(workloads, 'workload'),
    ...(expectation ? [expectation] : []),
  ];
  const place = `${isWholePool ? `pool ${pool}` : placeOf(effect)} (${facts.join(', ')})`;
  switch (kind) {
    case 'lost':
      return [{ text: `loses ${place}: ${because}`, tone: expectation === 'excused' ? 'info' : 'critical' }, detail];
    case 'removed':
      return [{ text: `loses the pod that it still has on ${place}: ${because}`, tone: 'warning' }, detail];
    case 'unfit': {
      const note = effect.isAccepted ? ' (excused)' : expectation === 'required' ? ' (required)' : '';
      return [
        {
          text: `will not fit on ${placeOf(effect)}${note}: ${because}`,
          tone: effect.isAccepted ? 'info' : 'critical',
        },
        detail,
      ];
    }
    case 'gained':
      return [{ text: `gains ${place}`, tone: 'good' }, detail];
  }
}

function linesOfRollout({ preempts, stall, updates, manifest }: DaemonSetReport): Line[] {
  const lines: Line[] = [];
  if (preempts.length > 0) {
    const where = countOf(new Set(preempts.map(({ node }) => node)).size, 'node');
    const text = `preempts ${countOf(preempts.length, 'pod')} on ${where}: ${someOf(preempts.map(({ pod }) => pod))}`;
    lines.push({ text, tone: 'warning' });
  }
  if (stall) {
    const limit = `${updates === 'surge' ? 'maxSurge' : 'maxUnavailable'} is ${stall.limit}`;
    const text = `the rollout ${stall.isCertain ? 'will' : 'may'} stall: ${limit}, and no new pod can run on ${someOf(stall.blockedBy)}`;
    lines.push({ text, tone: stall.isCertain ? 'critical' : 'warning' });
  }
  if (updates === 'on-delete' && manifest === 'changed')
    lines.push({ text: 'under OnDelete, a pod is replaced only when someone deletes it', tone: 'faint' });
  return lines;
}

function linesOfAdmission({ admission }: DaemonSetReport): Line[] {
  if (!admission) return [];
  if (admission.outcome === 'refused') return [{ text: `would be refused: ${admission.because}`, tone: 'critical' }];
  if (admission.outcome === 'unchecked')
    return [{ text: `admission was not checked: ${admission.because}`, tone: 'faint' }];
  const adds = admission.adds.length > 0 ? `, and admission adds ${admission.adds.join(', ')}` : '';
  return [{ text: `the pod would be admitted${adds}`, tone: 'faint' }];
}

const REMARKS = { new: ' (new)', changed: '', 'same-template': ' (same template)', deleted: ' (deleted)' };

const remarkOn = ({ manifest = 'changed', replacedBy = [] }: DaemonSetReport) =>
  replacedBy.length > 0 ? ` (replaced by ${someOf(replacedBy)})` : REMARKS[manifest];

const sectionOfDaemonSet = (report: DaemonSetReport): Section => ({
  name: report.name,
  summary: `${report.before} → ${countOf(report.after, 'node')}${remarkOn(report)}`,
  lines: [
    ...report.effects.flatMap(linesOfEffect),
    ...linesOfRollout(report),
    ...linesOfAdmission(report),
    ...report.notes.map((text): Line => ({ text, tone: 'faint' })),
  ],
});

function linesOfCoverage({
  name,
  outcome,
  because = '',
  waitsFor,
  expectation,
  servesPool,
  fails,
}: PoolCoverage): Line[] {
  const facts = [
    ...(expectation ? [expectation] : []),
    ...(servesPool && outcome !== 'runs' ? ['on its nodes now'] : []),
  ];
  const subject = facts.length > 0 ? `${name} (${facts.join(', ')})` : name;
  if (outcome === 'skips')
    return [{ text: `${subject} would skip it: ${because}`, tone: fails ? 'critical' : 'warning' }];
  const lines: Line[] =
    outcome === 'depends' ? [{ text: `${subject} depends ${because}`, tone: fails ? 'critical' : 'warning' }] : [];
  if (waitsFor.length > 0)
    lines.push({ text: `${name} starts only once something else removes ${waitsFor.join(', ')}`, tone: 'faint' });
  return lines;
}

const sectionOfPool = ({ kind, name, daemonSets, unknown, notes, startup }: PoolReport): Section => ({
  name: `${kind} ${name}`,
  summary: `${daemonSets.filter(({ outcome }) => outcome === 'runs').length} of ${countOf(daemonSets.length, 'DaemonSet')} would run on all of its nodes`,
  lines: [
    ...(startup?.problems ?? []).map((text): Line => ({ text, tone: 'critical' })),
    ...(startup?.warnings ?? []).map((text): Line => ({ text, tone: 'warning' })),
    ...daemonSets.flatMap(linesOfCoverage),
    ...(unknown.length > 0 ? [{ text: `unknown until apply: ${unknown.join(', ')}`, tone: 'warning' } as const] : []),
    ...notes.map((text): Line => ({ text, tone: 'faint' })),
  ],
});

export const isTouched = ({ manifest, effects }: DaemonSetReport): boolean =>
  manifest !== undefined || effects.length > 0;

export const sectionsOf = ({ daemonSets, nodePools }: PlanReport): Section[] => [
  ...daemonSets.filter(isTouched).map(sectionOfDaemonSet),
  ...nodePools.map(sectionOfPool),
];

/** Warnings that do not fail a plan. They are part of its verdict, since some people read nothing else. */
export function warningsOf({ daemonSets, nodePools }: PlanReport): string[] {
  const inPools = nodePools.flatMap((pool) => pool.daemonSets).filter(({ expectation }) => expectation !== 'excused');
  const warn = (subjects: readonly { name: string }[], what: string) =>
    subjects.length > 0 ? `${countOf(new Set(subjects.map(({ name }) => name)).size, 'DaemonSet')} ${what}.` : [];
  const namesakes = daemonSets.filter(({ namesake }) => namesake !== undefined);
  const removing = daemonSets.filter(({ effects }) => effects.some(({ kind }) => kind === 'removed'));
  const stalling = daemonSets.filter(({ stall }) => stall);
  const preempting = daemonSets.filter(({ preempts }) => preempts.length > 0);
  const skipping = inPools.filter(({ outcome }) => outcome === 'skips');
  const depending = inPools.filter(({ outcome }) => outcome === 'depends');
  const starting = nodePools.filter(({ startup }) => startup?.warnings.length).length;
  return [
    starting > 0 ? `Read the warnings on the startup taint of ${countOf(starting, 'pool')}.` : [],
    warn(namesakes, 'would be new, beside one of the same name in another namespace. Check -n'),
    warn(removing, 'would lose pods that still run on tainted nodes'),
    warn(stalling, 'may not finish rolling out'),
    warn(preempting, 'would preempt other pods'),
    warn(depending, 'may skip new nodes, depending on their labels or taints'),
    warn(skipping, 'would skip new nodes. Where that must fail the plan, use the setting required'),
  ].flat();
}

export function verdictOf(report: PlanReport): string {
  const { daemonSets, nodePools } = report;
  const all = [...daemonSets, ...nodePools.flatMap((pool) => pool.daemonSets)];
  const onlyStalls = ({ stall, effects, admission }: DaemonSetReport) =>
    stall?.isCertain === true && admission?.outcome !== 'refused' && !effects.some(isHarm);
  const stalling: readonly unknown[] = daemonSets.filter(onlyStalls);
  const awaited = daemonSets.filter(({ isStillAwaited }) => isStillAwaited);
  const explained = [...stalling, ...awaited.filter(({ effects }) => !effects.some(isHarm))];
  const failing = new Set(all.filter((each) => each.fails && !explained.includes(each)).map(({ name }) => name)).size;
  const untouched = daemonSets.filter((each) => !isTouched(each)).length;
  const others = untouched > 0 ? ` It does not affect ${countOf(untouched, 'DaemonSet')}.` : '';
  const misconfigured = nodePools.filter(hasStartupProblem).length;
  const failures = [
    ...awaited.map(({ name }) => `Take ${name} out of the setting startup, or new nodes would wait for it in vain.`),
    ...(misconfigured > 0 ? [`The startup taint is set up wrongly in ${countOf(misconfigured, 'pool')}.`] : []),
    ...(failing > 0 ? [`The change would leave nodes uncovered by ${countOf(failing, 'DaemonSet')}.`] : []),
    ...(stalling.length > 0
      ? [
          `The rollout of ${countOf(stalling.length, 'DaemonSet')} would stall. See to the nodes that block it, or raise maxUnavailable.`,
        ]
      : []),
  ];
  if (failures.length > 0) return `${failures.join(' ')}${others}`;
  if (daemonSets.length + nodePools.length === 0 && report.unjudged.length > 0)
    return 'The input has no DaemonSet, NodePool or node group to judge.';
  const isExcused = daemonSets.some(({ lost }) => lost.length > 0);
  const verdict = `No ${nodePools.length > 0 ? 'present ' : ''}node would be lost or unfit${isExcused ? ', but for those that the settings excuse' : ''}.`;
  return `${[verdict, ...warningsOf(report)].join(' ')}${others}`;
}
