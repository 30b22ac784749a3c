import { controllerLosesNode } from '../../lab/index.ts';
import { heading, say } from '../narrator.ts';
import { showSlack } from '../slack.ts';
import { cni, kubectl, type Scene } from '../stage.ts';

export const lostNode: Scene = async (lab, narrator) => {
  heading('A node joins, and the DaemonSet controller never hears of it');
  say('A proxy drops the watch events of worker-4. It gets no CNI pod, and the status still reads healthy:');
  // Held back, or on a slow machine the fault would be fixed before it had been shown.
  await lab.lambda('remediate').pause();
  await controllerLosesNode(lab.cluster, 'worker-4');
  await kubectl(lab, 'get', 'nodes,daemonsets', '-n', 'kube-system');
  lab.lambda('remediate').resume();

  say('everynode counts for itself. These are its events on the bus:');
  await narrator.follow('kube-system/cni@worker-4', 'Attempt Verified', 'Finding Resolved');
  await lab.cluster.readyPods(cni, 'worker-4');
  await kubectl(lab, 'get', 'pods', '-n', 'kube-system', '--field-selector=spec.nodeName=worker-4');
  say('Nobody needs waking for that:');
  await showSlack(lab, 'kube-system/cni', 'Fixed by a nudge');
};
