import type { StartupSettings } from '../coverage/judging-settings.ts';
import { STARTUP_REASONS } from '../kubernetes/record-event.ts';
import { combined, editing, recordingEvents, type Access } from '../safety/access.ts';

/** Used like a remedy's name, for the account with which the pipeline lifts in the lifter's place. */
export const ADMIT = 'admit';

const taintsOf = (root: string) => `${root}.spec.?taints.orValue([])`;

export function liftingAccess({ taint }: StartupSettings): Access {
  const isOurs = `t.key == '${taint}' && t.effect == 'NoSchedule'`;
  const [after, before] = [taintsOf('object'), taintsOf('oldObject')];
  const expression = `${before}.exists(t, ${isOurs}) && ${after} == ${before}.filter(t, !(${isOurs}))`;
  return combined(editing('', 'nodes', { spec: ['taints'] }), {
    permissions: [],
    admissionRules: [
      {
        apiGroup: '',
        resource: 'nodes',
        operation: 'UPDATE',
        expression,
        mayOnly: `remove the taint ${taint}`,
      },
    ],
  });
}

const WATCHING: Access = {
  permissions: [
    { apiGroups: [''], resources: ['nodes'], verbs: ['get'] },
    { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list', 'watch'] },
    { apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['list', 'watch'] },
    { apiGroups: ['storage.k8s.io'], resources: ['csinodes'], verbs: ['list', 'watch'] },
  ],
  admissionRules: [],
};

export const lifterAccess = (startup: StartupSettings): Access =>
  combined(WATCHING, liftingAccess(startup), recordingEvents(STARTUP_REASONS));
