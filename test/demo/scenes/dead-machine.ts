import { paths } from '../../../lib/kubernetes/paths.ts';
import { aPool, endedInstance } from '../../e2e/faults.ts';
import { heading, say } from '../narrator.ts';
import type { Scene } from '../stage.ts';

export const deadMachine: Scene = async (lab, narrator) => {
  const { cluster } = lab;
  heading('A machine dies, and a pod on it holds up the deletion of its DaemonSet');
  const providerID = await endedInstance(lab, 'terminateInstances');
  const { id, node, daemonSet } = await aPool(cluster, 'storage', {
    node: { providerID },
    tolerations: [{ operator: 'Exists' }],
  });
  say('The kubelet falls silent. Waiting for Kubernetes to notice ...');
  await cluster.nodes.lose(node);
  say('Silence is no proof, but EC2 reports the instance as terminated, so nobody has to be asked.');
  await cluster.api.send({
    method: 'DELETE',
    path: paths.daemonSet(daemonSet.metadata),
    body: { propagationPolicy: 'Foreground' },
  });
  await narrator.follow(id, 'Attempt Verified', 'Finding Resolved');
  await cluster.nodes.remove(node);
};
