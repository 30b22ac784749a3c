import { fullNode } from '../../e2e/faults.ts';
import { heading, say } from '../narrator.ts';
import { everynode, type Scene } from '../stage.ts';

export const full: Scene = async (lab, narrator) => {
  heading('A node is too full for its daemon');
  say('The daemon cannot preempt a pod of its own priority, and no other node will do for it.');
  const { id, node } = await fullNode(lab.cluster, 'logs');
  const { attempt } = await narrator.follow(id, 'Attempt Proposed');
  await everynode(lab, 'explain', 'default/logs', node);
  await everynode(lab, 'approve', attempt.approval.id);
  await narrator.follow(id, 'Attempt Verified', 'Finding Resolved');
};
