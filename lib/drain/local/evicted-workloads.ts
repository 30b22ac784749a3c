// Whether the workloads that `drain --exec` evicted from a node that has since gone are running elsewhere.

import { SECOND_MS } from '../../base/time.ts';
import { quoting } from '../../base/wording.ts';
import type { Pod } from '../../coverage/model.ts';
import { isLive, isServing, isWorkload, podId } from '../../coverage/predicates.ts';
import { lastTimeOf } from '../../kubernetes/compact/event.ts';
import { compactPod } from '../../kubernetes/compact/pod.ts';
import { paths } from '../../kubernetes/paths.ts';
import type { RawEvent, RawNode } from '../../kubernetes/raw.ts';
import { ifAllowed } from '../../kubernetes/reader.ts';
import type { EvictedWorkloads } from '../exec-record.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { waitingFor, type DrainObstacle } from '../step.ts';
import { repeat, reportStop, type Run } from './run-steps.ts';
import { withinUndrainTimeout } from './undrain.ts';

/** The workloads that a drain of this node is about to evict, added to those that an earlier try noted. */
export function workloadsOn({ node, pods }: NodeSnapshot, now: number, earlier?: EvictedWorkloads): EvictedWorkloads {
  const owners: EvictedWorkloads['owners'] = {};
  for (const { owner, namespace } of pods.filter((pod) => isWorkload(pod) && isServing(pod))) {
    if (owner) (owners[owner.uid] ??= { namespace, pods: 0 }).pods++;
  }
  return { node: node.name, uid: node.uid, at: earlier?.at ?? now, owners: { ...owners, ...earlier?.owners } };
}

/** Pods are dated in whole seconds, by a clock that ours follows only to within two. */
const CLOCK_MARGIN_MS = 3 * SECOND_MS;

function whyNotRunning(pod: Pod, { node, at }: EvictedWorkloads, isNameFree: boolean): string | undefined {
  if (!isLive(pod)) return undefined;
  // It reads as Ready until Kubernetes collects it, and only then is it replaced.
  if (isNameFree && pod.node === node) return `it is still bound to ${node}, which has gone`;
  if (isServing(pod) || pod.createdAt < at - CLOCK_MARGIN_MS) return undefined;
  return `it replaces a pod of ${node}, and is not ${pod.bound ? 'Ready' : 'scheduled'}`;
}

/** Fewer pods than before may be a scale-down, so only the controller's Event shows that one was refused, as by a quota. */
async function neverCreated(
  { node, at, owners }: EvictedWorkloads,
  pods: readonly Pod[],
  { api }: Run,
): Promise<DrainObstacle[]> {
  const since = at - CLOCK_MARGIN_MS;
  const obstacles: DrainObstacle[] = [];
  for (const [uid, { namespace, pods: evicted }] of Object.entries(owners)) {
    if (pods.filter((pod) => pod.owner?.uid === uid && pod.createdAt >= since).length >= evicted) continue;
    const query = { fieldSelector: `reason=FailedCreate,involvedObject.uid=${uid}` };
    const recent = (event: RawEvent) => (lastTimeOf(event) >= since ? event : undefined);
    const refusal = (await ifAllowed(api.list(paths.events(namespace), query, recent)))?.at(-1);
    if (!refusal) continue;
    const because = `it cannot replace a pod of ${node}${quoting(refusal.message)}`;
    obstacles.push({ subject: `${namespace}/${refusal.involvedObject.name ?? uid}`, because, outlook: 'uncertain' });
  }
  return obstacles;
}

/** Nothing while the Node is there, since it then takes its workloads back. */
async function waitingReplacements(evicted: EvictedWorkloads, run: Run): Promise<DrainObstacle[]> {
  const { api } = run;
  const node = await api.find<RawNode>(paths.node(evicted.node));
  const isOld = node?.metadata?.uid === evicted.uid;
  if (isOld && !node.metadata?.deletionTimestamp) return [];
  const namespaces = new Set(Object.values(evicted.owners).map(({ namespace }) => namespace));
  const lists = await Promise.all([...namespaces].map((namespace) => api.list(paths.pods(namespace), {}, compactPod)));
  const unready = lists.flat().flatMap((pod): DrainObstacle[] => {
    const because =
      pod.owner && pod.owner.uid in evicted.owners ? whyNotRunning(pod, evicted, !node || isOld) : undefined;
    return because === undefined ? [] : [{ subject: podId(pod), because, outlook: 'uncertain' }];
  });
  return [...unready, ...(await neverCreated(evicted, lists.flat(), run))];
}

/** True once the workloads of the nodes that have gone run again. Otherwise each turn would shrink the pool further. */
export async function workloadsRunAgain(evicted: readonly EvictedWorkloads[], run: Run): Promise<boolean> {
  const outcome = await repeat<{ kind: 'done' }>('the evicted workloads', withinUndrainTimeout(run), async () => {
    const obstacles = (await Promise.all(evicted.map((each) => waitingReplacements(each, run)))).flat();
    return obstacles.length > 0 ? waitingFor(obstacles) : { kind: 'done' };
  });
  if (outcome.kind === 'stopped')
    reportStop(
      'The run stops, because evicted workloads do not run again. See to them, and run it again.',
      outcome,
      run,
    );
  return outcome.kind === 'done';
}
