import { marks } from '../coverage/marks.ts';
import { paths } from '../kubernetes/paths.ts';
import { nudge } from './nudge.ts';
import { objection, type Remedy } from './remedy.ts';

export const nudgeNode: Remedy = {
  name: 'nudge-node',
  summary: 'Annotates the Node, which puts it back in the cache of a controller or scheduler that lost it.',
  access: { permissions: [{ apiGroups: [''], resources: ['nodes'], verbs: ['patch'] }] },
  treats: ({ rule, cause }) => (rule === 'missing' && cause === 'controller-stale') || cause === 'scheduler-blind',

  plan({ fault: { node }, now }) {
    if (!node) return objection('the Node is gone');
    return {
      kind: 'plan',
      change: `set ${marks.nudged} on the Node ${node.name}`,
      apply: (api) => nudge(api, paths.node(node.name), node.uid, now),
    };
  },
};
