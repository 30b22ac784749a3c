import type { StartupSettings } from '../coverage/judging-settings.ts';
import { marks } from '../coverage/marks.ts';
import { STARTUP_REASONS } from '../kubernetes/record-event.ts';
import { combined, editing, recordingEvents, type Access } from '../safety/access.ts';

/** Used like a remedy's name, for the account with which the pipeline lifts in the lifter's place. */
export const ADMIT = 'admit';

const taintsOf = (root: string) => `${root}.spec.?taints.orValue([])`;

/**
 * Each lift leaves a note on its node, since findings and `uninstall` cannot rest on an Event, which may fail and soon
 * expires. The note can be written in no other request, and never removed.
 */
export function liftingAccess({ taint }: StartupSettings): Access {
  const isOurs = `t.key == '${taint}' && t.effect == 'NoSchedule'`;
  const [after, before] = [taintsOf('object'), taintsOf('oldObject')];
  const expression = [
    `${before}.exists(t, ${isOurs})`,
    `${after} == ${before}.filter(t, !(${isOurs}))`,
    `'${marks.admitted}' in object.metadata.?annotations.orValue({})`,
  ].join(' && ');
  return combined(editing('', 'nodes', { spec: ['taints'], annotations: [marks.admitted] }), {
    permissions: [],
    admissionRules: [
      {
        apiGroup: '',
        resource: 'nodes',
        operation: 'UPDATE',
        expression,
        mayOnly: `remove the taint ${taint}, and note that it did`,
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
