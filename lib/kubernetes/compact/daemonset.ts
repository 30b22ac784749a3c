import type { DaemonSet } from '../../coverage/model.ts';
import type { RawDaemonSet } from '../raw.ts';
import { constraintsOf, identityOf, timeOf, wishesOf } from './common.ts';

export function compactDaemonSet({ metadata, spec, status }: RawDaemonSet): DaemonSet {
  const identity = identityOf(metadata);
  const namespace = metadata?.namespace ?? '';
  return {
    ...identity,
    ...wishesOf(metadata),
    id: `${namespace}/${identity.name}`,
    namespace,
    generation: metadata?.generation ?? 0,
    deletedAt: timeOf(metadata?.deletionTimestamp),
    labels: metadata?.labels ?? {},
    constraints: constraintsOf(spec?.template.spec),
    priorityClass: spec?.template.spec?.priorityClassName,
    status: {
      observedGeneration: status?.observedGeneration ?? 0,
      desired: status?.desiredNumberScheduled ?? 0,
      current: status?.currentNumberScheduled ?? 0,
      ready: status?.numberReady ?? 0,
      updated: status?.updatedNumberScheduled ?? 0,
      misscheduled: status?.numberMisscheduled ?? 0,
    },
  };
}
