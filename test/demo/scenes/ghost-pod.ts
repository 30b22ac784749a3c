import { ghostPod } from '../../e2e/faults.ts';
import { heading, say } from '../narrator.ts';
import { everynode, kubectl, type Scene } from '../stage.ts';

export const ghost: Scene = async (lab, narrator) => {
  heading('The controller believes in a pod that is gone');
  say('The proxy drops the deletion of a pod. No nudge cures this, so the pipeline tries twice and then hands over.');
  const { id } = await ghostPod(lab.cluster, 'metrics');
  await narrator.follow(id, 'Finding Escalated');
  await everynode(lab, 'fix', '--allow', 'recreate-daemonset', '--yes', '-l', 'app=metrics');
  await narrator.follow(id, 'Finding Resolved');
  say('Only the missing pod is new:');
  await kubectl(lab, 'get', 'pods', '-l', 'app=metrics');
};
