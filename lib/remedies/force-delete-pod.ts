import { isTerminating, podId } from '../coverage/predicates.ts';
import { deletePod } from '../kubernetes/eviction.ts';
import { IS_DAEMON_POD, restricted } from '../safety/access.ts';
import { proofOfDeath } from '../safety/machine.ts';
import { objection, type Remedy } from './remedy.ts';

export const forceDeletePod: Remedy<'force-delete-pod'> = {
  name: 'force-delete-pod',
  summary: 'Finishes the deletion of a daemon pod whose node is lost or gone.',
  impact: 'disruption',
  defaultPolicy: 'auto',
  access: restricted(
    'DELETE',
    'pods',
    'delete pods of a DaemonSet that are already terminating',
    `${IS_DAEMON_POD} && has(oldObject.metadata.deletionTimestamp)`,
  ),
  treats: ({ rule, cause }) => rule === 'stranded' && (cause === 'node-lost' || cause === 'node-gone'),

  async plan({ fault: { pod, node, daemonSet, daemonSetId = '', nodeName = '' }, fleet, machines }) {
    if (!pod || !isTerminating(pod)) return objection('nobody has asked for the pod to be deleted');
    if (pod.finalizers) return objection(`the finalizer ${pod.finalizers.join(', ')} would keep the pod`);

    const { eligibility, pods } = fleet.placement(daemonSetId, nodeName);
    const wouldReturn = eligibility?.kind === 'eligible' && daemonSet?.deletedAt === undefined && pods.includes(pod);
    if (wouldReturn) return objection(`the DaemonSet would put a new pod on ${nodeName}, to hang in the same way`);

    const { proven, because } = await proofOfDeath(node, machines);
    return {
      kind: 'plan',
      change: `force-delete ${podId(pod)} on ${nodeName}`,
      risk: proven
        ? `Little, since ${because}.`
        : `Its containers may still be running, unknown to Kubernetes: ${because}.`,
      target: { pod: pod.uid },
      inDoubt: !proven,
      apply: ({ api }) => deletePod(api, pod, 0),
    };
  },
  hasWorked: ({ target, fleet }) => !fleet.view.pods.some(({ uid }) => uid === target.pod),
};
