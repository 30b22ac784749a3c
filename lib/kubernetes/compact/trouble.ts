import type { ContainerTrouble, Trouble } from '../../coverage/model.ts';
import type { RawPod } from '../raw.ts';
import { conditionOf } from './common.ts';

type RawContainerStatus = NonNullable<NonNullable<RawPod['status']>['containerStatuses']>[number];

// A container's last words can be kilobytes long, and a fault across the fleet repeats them on every node.
const LONGEST_MESSAGE = 500;

function containerTroubleOf({ name, image, state, lastState, restartCount }: RawContainerStatus): ContainerTrouble {
  const stop = state?.waiting ?? state?.terminated;
  const exit = state?.terminated ?? lastState?.terminated;
  return {
    name,
    image,
    reason: stop?.reason,
    message: stop?.message?.slice(0, LONGEST_MESSAGE).toWellFormed(),
    restarts: restartCount,
    lastExit: exit && { code: exit.exitCode, reason: exit.reason },
  };
}

export function troubleOf({ spec, status }: RawPod): Trouble {
  const holds = (type: string) => conditionOf(status?.conditions, type)?.status === 'True';
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return {
    boundAt: conditionOf(status?.conditions, 'PodScheduled')?.since,
    reason: status?.reason,
    message: status?.message,
    containers: containers.filter(({ ready }) => !ready).map(containerTroubleOf),
    containersReady: holds('ContainersReady'),
    unmetGates: (spec?.readinessGates ?? []).map(({ conditionType }) => conditionType).filter((type) => !holds(type)),
  };
}
