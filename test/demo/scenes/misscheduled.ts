import { misscheduledPods } from '../../e2e/faults.ts';
import { heading, say } from '../narrator.ts';
import { pressInSlack, showSlack } from '../slack.ts';
import { everynode, type Scene } from '../stage.ts';

export const misscheduled: Scene = async (lab, narrator) => {
  heading('A node is tainted after its daemon has arrived');
  say('Kubernetes leaves the pod there for good. Removing it is disruptive, so a person is asked.');
  const { id } = await misscheduledPods(lab.cluster, 'proxy');
  await narrator.follow(id, 'Attempt Proposed');
  await everynode(lab, 'findings');
  await pressInSlack(lab, await showSlack(lab, 'default/proxy', 'Waiting for approval'), 'Approve');
  await narrator.follow(id, 'Attempt Verified', 'Finding Resolved');
  await showSlack(lab, '✅ Resolved in demo: misscheduled', 'Done and verified');
  await everynode(lab, 'history', id);
};
