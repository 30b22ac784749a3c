import { DAY_MS } from '../../base/time.ts';
import { countOf } from '../../base/wording.ts';
import { isSettling, type FailedStart, type Fault } from '../fault.ts';
import { slowestStartOf } from '../memory.ts';
import type { Pod, Revision } from '../model.ts';
import { isServing } from '../predicates.ts';
import type { DaemonSetSubject, RuleContext } from '../rule.ts';
import { isNodeFault } from '../rules/index.ts';
import { ON_FARGATE } from '../rules/rollout-stalled.ts';
import { EARLY_FAILURE_MS, failedStartOf } from './failed-start.ts';
import { changesBetween, describeChanges, type TemplateChange } from './template-changes.ts';
import { wayBack } from './way-back.ts';

const RESTART_MARK = 'kubectl.kubernetes.io/restartedAt';

/** The new revision is blamed if its failures are less likely than this at the earlier revision's rate of failure. */
const COINCIDENCE = 0.05;

/** The only fields through which a template can cause these. Its metadata can have a webhook add anything. */
const FIELDS_BY_REASON: ReadonlyMap<string | undefined, RegExp> = new Map([
  ['FailedMount', /^(metadata|volume.*|.*serviceAccount.*|securityContext)$/i],
  ['ImagePullBackOff', /^(metadata|image.*|serviceAccount.*|runtimeClassName)$/],
]);

interface BadRevision {
  bad: Revision;
  good: Revision;
  /** How many pods of the good revision still serve. */
  serving: number;
  failing: Fault[];
  failedStarts: ReadonlyMap<Fault, FailedStart | undefined>;
}

/** A rollout completes if each pod is Ready for a moment. With no old pod left, only timing points to the revision. */
const failedFromTheStart = ({ pod, since }: Fault, revision: Revision) =>
  pod !== undefined && pod.createdAt - revision.createdAt < DAY_MS && since - pod.createdAt < EARLY_FAILURE_MS;

/** Whether the earlier revision fails in the same way so often that the new pods may just have met that fault. */
function failedBefore(failing: readonly Fault[], earlier: readonly Fault[], serving: number): boolean {
  const ways = new Set(failing.map(({ cause, reason }) => `${cause}/${reason ?? ''}`));
  const alike = earlier.filter(({ cause, reason }) => ways.has(`${cause}/${reason ?? ''}`)).length;
  return alike > 0 && (alike / (alike + serving)) ** failing.length > COINCIDENCE;
}

/** A deleted Secret or a lapsed registry login breaks only new pods, so a rollout can expose it without causing it. */
function mayFollowFrom(changes: readonly TemplateChange[], { reason }: Fault): boolean {
  const fields = FIELDS_BY_REASON.get(reason);
  if (!fields || changes.length === 0) return true;
  return changes.some(({ path }) => {
    const isWholeContainer = path.length === 3 && (path[1] === 'containers' || path[1] === 'initContainers');
    return isWholeContainer || path.some((step) => typeof step === 'string' && fields.test(step));
  });
}

export const hasOutsideCause = (fault: Fault): boolean =>
  [fault.lacksNetwork, fault.waitsForAnother, fault.differsFromTemplate, isNodeFault(fault)].some(Boolean);

function badRevisionOf(
  { daemonSet, placements }: DaemonSetSubject,
  faults: readonly Fault[],
  context: RuleContext,
): BadRevision | undefined {
  const { fleet, now } = context;
  const bad = fleet.currentRevisionOf(daemonSet);
  const unready = faults.filter(({ rule }) => rule === 'unready');
  const failing = unready.filter((fault) => fault.pod?.revision === bad?.hash && !hasOutsideCause(fault));
  if (!bad || failing.length === 0) return undefined;

  const unfit = new Set<Pod | undefined>(unready.map(({ pod }) => pod));
  const healthy = placements.flatMap(({ pods }) => pods.filter((pod) => isServing(pod) && !unfit.has(pod)));
  const byRevision = Map.groupBy(healthy, ({ revision }) => revision);
  if (byRevision.has(bad.hash)) return undefined;

  const earlier = fleet.revisionsOf(daemonSet).slice(0, -1).reverse();
  const isAllNew = unready.every((fault) => fault.pod?.revision === bad.hash && failedFromTheStart(fault, bad));
  const good = earlier.find(({ hash }) => byRevision.has(hash)) ?? (isAllNew ? earlier[0] : undefined);
  if (!good) return undefined;
  const goodPods = byRevision.get(good.hash) ?? [];
  const rollout = { bad, good, slowestStartMs: slowestStartOf(daemonSet, good, goodPods, context) };
  const starting = failing.filter((fault) => fault.cause === 'not-ready' && isSettling(fault, now));
  const failedStarts = new Map(starting.map((fault) => [fault, failedStartOf(fault, rollout, context)]));
  // Every new pod is unready while it starts.
  if (starting.length === failing.length && !failedStarts.values().some(Boolean)) return undefined;

  const serving = goodPods.length;
  const ofGood = unready.filter((fault) => fault.pod?.revision === good.hash && !isSettling(fault, now));
  return failedBefore(failing, ofGood, serving) ? undefined : { bad, good, failing, serving, failedStarts };
}

function evidenceOf({ bad, good, serving }: BadRevision, changes: readonly TemplateChange[]): string {
  const contrast =
    serving > 0
      ? `Revision ${good.number} still serves on ${countOf(serving, 'node')}.`
      : `Revision ${good.number} came before it.`;
  return [`No pod of revision ${bad.number} serves. ${contrast}`, ...describeChanges(changes)].join(' ');
}

/** Where only the current revision fails: says what it changed, gives the way back, and ties the stalled rollout to it. */
export function blameRevision(subject: DaemonSetSubject, faults: readonly Fault[], context: RuleContext): void {
  const found = badRevisionOf(subject, faults, context);
  if (!found) return;
  const { bad, good, failing } = found;
  const changes = bad.template && good.template ? changesBetween(good.template, bad.template) : [];
  // `rollout restart` makes a revision of the same pods, and going back would only restart them again.
  if (changes.length > 0 && changes.every(({ path }) => path.includes(RESTART_MARK))) return;
  if (!failing.some((fault) => mayFollowFrom(changes, fault))) return;

  const step = wayBack(subject.daemonSet, { good, changes });
  const evidence = evidenceOf(found, changes);
  for (const fault of failing) {
    fault.restsOnFleet = true;
    fault.isOfBadRevision = true;
    const failedStart = found.failedStarts.get(fault);
    fault.failedStart = failedStart;
    fault.evidence.unshift(evidence, ...(failedStart ? [failedStart.because] : []));
    fault.nextStep = {
      ...step,
      advice: `${step.advice} To fix the new revision instead: ${fault.nextStep?.advice ?? ''}`,
    };
    // With no older pod to compare, the fault may as well lie in this pod's own state.
    if (found.serving > 0 || failing.length > 1)
      fault.whyNoRestart ??= `no pod of revision ${bad.number} serves, and a new pod would have the same revision`;
  }

  const stall = faults.find(({ rule, cause }) => rule === 'rollout-stalled' && cause === 'new-pods-unready');
  if (!stall || stall.reason === ON_FARGATE) return;
  stall.evidence.unshift(evidence);
  stall.nextStep = { ...step, advice: `${step.advice} ${stall.nextStep?.advice ?? ''}` };
  stall.causedBy = failing.find((fault) => !isSettling(fault, context.now))?.id;
}
