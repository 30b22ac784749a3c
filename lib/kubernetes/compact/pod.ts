import { latest, latestOf, SECOND_MS } from '../../base/time.ts';
import { recoveryTimeOf } from '../../coverage/crashes.ts';
import type { ContainerProblem, Exit, Pod, PodProblem, Restarts } from '../../coverage/model.ts';
import { RESTARTS_OF_A_LOOP } from '../../coverage/predicates.ts';
import type { ContainerFields, ContainerStatusFields, PodFields, PodSpecFields } from '../protobuf/pod.ts';
import { conditionOf, constraintsOf, identityOf, messageFrom, REVISION_LABEL, targetNodeOf, timeOf } from './common.ts';
import { demandOf, isSidecar } from './demand.ts';
import { intern } from './intern.ts';

/** The earliest that a probe can have failed often enough for the kubelet to stop the container. */
function probedAfterOf({ livenessProbe, startupProbe }: Partial<ContainerFields> = {}): number | undefined {
  const seconds = [livenessProbe, startupProbe].flatMap((probe) => {
    if (!probe) return [];
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe;
    return initialDelaySeconds + (failureThreshold - 1) * periodSeconds;
  });
  // The times of a run are cut down to whole seconds.
  return seconds.length > 0 ? (Math.min(...seconds) - 1) * SECOND_MS : undefined;
}

function exitOf({ state, lastState }: ContainerStatusFields): Exit | undefined {
  const exit = state?.terminated ?? lastState?.terminated;
  return (
    exit && {
      code: exit.exitCode,
      reason: exit.reason,
      message: messageFrom(exit.message),
      startedAt: timeOf(exit.startedAt),
      endedAt: timeOf(exit.finishedAt),
    }
  );
}

function containerProblemOf(status: ContainerStatusFields, { metadata, spec }: PodFields): ContainerProblem {
  const { name, image, ready, state, restartCount } = status;
  const init = spec?.initContainers?.find((each) => each.name === name);
  const container = init ?? (spec?.containers ?? []).find((each) => each.name === name);
  const problem: ContainerProblem = {
    name,
    image,
    isInit: init !== undefined && !isSidecar(init),
    ready,
    reason: (state?.waiting ?? state?.terminated)?.reason,
    message: messageFrom(state?.waiting?.message),
    restarts: restartCount,
    lastExit: exitOf(status),
    runningSince: timeOf(state?.running?.startedAt),
    memoryLimit: container?.resources?.limits?.memory ?? spec?.resources?.limits?.memory,
    probedAfterMs: probedAfterOf(container),
  };
  const recoversAt = ready ? recoveryTimeOf(problem, timeOf(metadata?.creationTimestamp) ?? 0) : undefined;
  return { ...problem, recoversAt };
}

const containersOf = ({ status }: PodFields) => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

function problemOf(pod: PodFields): PodProblem | undefined {
  const { spec, status } = pod;
  const holds = (type: string) => conditionOf(status?.conditions, type)?.status === 'True';
  const failing = containersOf(pod)
    .filter(({ ready, restartCount }) => !ready || restartCount >= RESTARTS_OF_A_LOOP)
    .map((container) => containerProblemOf(container, pod))
    .filter(({ ready, recoversAt }) => !ready || recoversAt !== undefined);
  if (failing.length === 0 && holds('Ready')) return undefined;
  return {
    boundAt: conditionOf(status?.conditions, 'PodScheduled')?.since,
    reason: status?.reason,
    message: messageFrom(status?.message),
    // Until they have run, those of one template wait alike.
    containers: intern(failing),
    containersReady: holds('ContainersReady'),
    isSetUp: holds('PodReadyToStartContainers') || undefined,
    unmetGates: (spec?.readinessGates ?? []).map(({ conditionType }) => conditionType).filter((type) => !holds(type)),
  };
}

function lastRunOf({ state, lastState }: ContainerStatusFields): number[] {
  const { startedAt, finishedAt, reason } = state?.terminated ?? lastState?.terminated ?? {};
  const [began, ended] = [timeOf(startedAt), timeOf(finishedAt)];
  // A container that a reboot ended has the reason `Unknown`, and one that never started has the start time 0.
  return began && ended && reason !== 'Unknown' ? [ended - began] : [];
}

function restartsOf({ status }: PodFields): Restarts | undefined {
  // An init container that has done its work cannot crash again. A sidecar is listed with them, and can.
  const sidecars = status?.initContainerStatuses?.filter(({ state }) => state?.terminated?.exitCode !== 0) ?? [];
  const restarted = [...sidecars, ...(status?.containerStatuses ?? [])].filter(
    ({ restartCount, state, lastState }) => restartCount > 0 || (state?.terminated ?? lastState?.terminated),
  );
  if (restarted.length === 0) return undefined;
  const starts = restarted.map(({ state }) => timeOf(state?.running?.startedAt));
  return { lastStartedAt: latestOf(0, starts), lastRunsMs: restarted.flatMap(lastRunOf) };
}

/** `startTime` is only when the kubelet took the pod, which may then have waited for its network or its volumes. */
function startedAtOf(pod: PodFields): number | undefined {
  const sandbox = conditionOf(pod.status?.conditions, 'PodReadyToStartContainers');
  let first = (sandbox?.status === 'True' ? sandbox.since : undefined) ?? Infinity;
  for (const { state, lastState, restartCount } of containersOf(pod)) {
    for (const run of [state?.running, state?.terminated, lastState?.terminated]) {
      const startedAt = timeOf(run?.startedAt);
      // A container that never started has the start time 0.
      if (startedAt) first = Math.min(first, startedAt);
    }
    // Its first run has left no trace, and before 1.29 neither has the sandbox.
    if (restartCount > 1 && !sandbox) first = Math.min(first, timeOf(pod.status?.startTime) ?? Infinity);
  }
  return first < Infinity ? first : undefined;
}

/** Two times that were cut down to whole seconds, and a report on its way, differ by this much on a sound node. */
const USUAL_LAG_MS = 2 * SECOND_MS;

function reportedAtOf({ metadata, status }: PodFields, restarts: Restarts | undefined): number | undefined {
  const ready = conditionOf(status?.conditions, 'Ready');
  if (ready?.status !== 'True' || !Array.isArray(metadata?.managedFields)) return undefined;
  const writtenAt =
    timeOf(metadata.managedFields.find((entry?: { manager?: string }) => entry?.manager === 'kubelet')?.time) ?? 0;
  return writtenAt > latest(0, ready.since, restarts?.lastStartedAt) + USUAL_LAG_MS ? writtenAt : undefined;
}

const isFailing = (pod: PodFields) =>
  pod.status?.phase === 'Failed' ||
  containersOf(pod).some(
    ({ ready, state, lastState }) => !ready && ((state?.terminated ?? lastState?.terminated)?.exitCode ?? 0) !== 0,
  );

/** Admission may have added requirements to the term with which the controller pinned the pod. */
function unpinned(affinity: PodSpecFields['affinity']): PodSpecFields['affinity'] {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  if (!terms?.every(({ matchExpressions }) => matchExpressions?.length)) return undefined;
  const nodeSelectorTerms = terms.map(({ matchExpressions }) => ({ matchExpressions }));
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}

/** Those of a bound pod, less what only names its node. So all pods of a template share them. */
const sharedConstraintsOf = ({ nodeSelector, affinity, tolerations, hostNetwork }: PodSpecFields, isDaemon: boolean) =>
  intern(constraintsOf({ nodeSelector, affinity: isDaemon ? unpinned(affinity) : affinity, tolerations, hostNetwork }));

export function compactPod(pod: PodFields): Pod {
  const { metadata, spec, status } = pod;
  const bound = spec?.nodeName !== undefined;
  const controller = metadata?.ownerReferences?.find((reference) => reference.controller);
  const deleteBy = timeOf(metadata?.deletionTimestamp);
  const { name, uid, createdAt } = identityOf(metadata);
  const ready = conditionOf(status?.conditions, 'Ready');
  const revision = metadata?.labels?.[REVISION_LABEL];
  const isDaemon = controller?.kind === 'DaemonSet';
  const restarts = isDaemon ? restartsOf(pod) : undefined;
  const unusual = {
    deleteBy,
    deletedAt: deleteBy && deleteBy - (metadata?.deletionGracePeriodSeconds ?? 0) * SECOND_MS,
    scheduled: bound ? undefined : conditionOf(status?.conditions, 'PodScheduled'),
    static: metadata?.annotations?.['kubernetes.io/config.mirror'] !== undefined || undefined,
    finalizers: metadata?.finalizers?.length ? metadata.finalizers : undefined,
    nominatedNode: status?.nominatedNodeName,
    isFailing: isFailing(pod) || undefined,
    problem: bound && isDaemon ? problemOf(pod) : undefined,
    restarts,
    reportedAt: isDaemon ? reportedAtOf(pod, restarts) : undefined,
  };
  // Spreading into this object would make V8 lay out every pod less tightly.
  const usual = {
    name,
    uid,
    createdAt,
    namespace: intern(metadata?.namespace ?? ''),
    owner:
      controller &&
      intern({
        apiVersion: controller.apiVersion,
        kind: controller.kind,
        name: controller.name,
        uid: controller.uid,
      }),
    node: spec?.nodeName ? intern(spec.nodeName) : targetNodeOf(spec),
    bound,
    priority: spec?.priority ?? 0,
    constraints: bound ? sharedConstraintsOf(spec, isDaemon) : constraintsOf(spec),
    demand: intern(demandOf(pod)),
    phase: intern(status?.phase ?? 'Pending'),
    // Times are whole seconds, and the pods of a node or a rollout turn Ready together.
    ready: ready && intern(ready),
    startedAt: startedAtOf(pod),
    revision: revision && intern(revision),
    templateGeneration: metadata?.labels?.['pod-template-generation'],
  };
  // An undefined field takes room too, and a fleet has 150,000 pods.
  return Object.values(unusual).some((value) => value !== undefined) ? Object.assign(usual, unusual) : usual;
}
