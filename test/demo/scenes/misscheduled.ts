import { misscheduledPods } from '../../e2e/faults.ts';
import { heading, say } from '../narrator.ts';
import { everynode, type Scene } from '../stage.ts';

export const misscheduled: Scene = async (lab, narrator) => {
  heading('A node is tainted after its daemon has arrived');
  say('Kubernetes leaves the pod there for good. Removing it is disruptive, so a person is asked.');
  const { id } = await misscheduledPods(lab.cluster, 'proxy');
  const { attempt } = await narrator.follow(id, 'Attempt Proposed');
  await everynode(lab, 'findings');
  await everynode(lab, 'approve', attempt.approval.id);
  await narrator.follow(id, 'Attempt Verified', 'Finding Resolved');
  await everynode(lab, 'history', id);
};
