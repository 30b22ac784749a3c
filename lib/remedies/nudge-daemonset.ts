import { marks } from '../coverage/marks.ts';
import { paths } from '../kubernetes/paths.ts';
import { nudge } from './nudge.ts';
import { objection, type Remedy } from './remedy.ts';

export const nudgeDaemonSet: Remedy = {
  name: 'nudge-daemonset',
  summary: 'Annotates the DaemonSet, never its template, so that the controller syncs it again.',
  access: { permissions: [{ apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['patch'] }] },
  treats: ({ cause }) => cause === 'controller-stale',

  plan({ fault: { daemonSet }, now }) {
    if (!daemonSet) return objection('the DaemonSet is gone');
    return {
      kind: 'plan',
      change: `set ${marks.nudged} on the DaemonSet ${daemonSet.id}`,
      apply: (api) => nudge(api, paths.daemonSet(daemonSet), daemonSet.uid, now),
    };
  },
};
