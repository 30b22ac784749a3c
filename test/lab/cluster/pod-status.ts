import type { KubeObject } from '../builders.ts';

interface Condition {
  type: string;
  status: string;
}

export const conditionOf = (object: KubeObject, type: string): string | undefined =>
  object.status?.conditions?.find((condition: Condition) => condition.type === type)?.status;

export const isReady = (object: KubeObject): boolean =>
  conditionOf(object, 'Ready') === 'True' && !object.metadata.deletionTimestamp;

function statusOf(pod: KubeObject, phase: string, container: KubeObject): KubeObject {
  const now = new Date().toISOString();
  const status = container.ready ? 'True' : 'False';
  const reason = container.ready ? null : 'ContainersNotReady';
  return {
    phase,
    startTime: pod.status.startTime ?? now,
    conditions: ['ContainersReady', 'Ready'].map((type) => ({ type, status, reason, lastTransitionTime: now })),
    containerStatuses: pod.spec.containers.map(({ name, image }: KubeObject) => ({
      ...{ name, image, imageID: '', ready: false, restartCount: 0 },
      ...container,
    })),
  };
}

const started = () => ({ running: { startedAt: new Date().toISOString() } });
const waiting = (reason: string, message: string) => ({ state: { waiting: { reason, message } } });

export const running = (pod: KubeObject): KubeObject => statusOf(pod, 'Running', { ready: true, state: started() });

/** What a kubelet reports of a pod in each kind of trouble. */
export const troubles = {
  'not-ready': (pod) => statusOf(pod, 'Running', { state: started() }),
  'crash-loop': (pod) =>
    statusOf(pod, 'Running', {
      ...waiting('CrashLoopBackOff', 'back-off 5m0s restarting failed container'),
      restartCount: 7,
      lastState: { terminated: { exitCode: 1, reason: 'Error' } },
    }),
  'image-pull': (pod) => statusOf(pod, 'Pending', waiting('ImagePullBackOff', 'Back-off pulling image')),
  'config-error': (pod) => statusOf(pod, 'Pending', waiting('CreateContainerConfigError', 'secret "token" not found')),
  evicted: (pod) => ({
    ...statusOf(pod, 'Failed', { state: { terminated: { exitCode: 137, reason: 'Error' } } }),
    reason: 'Evicted',
    message: 'The node was low on resource: memory.',
  }),
} satisfies Record<string, (pod: KubeObject) => KubeObject>;

/** Leaves out the times, which differ on every call and would have a kubelet report for ever. */
export const gistOf = (status: KubeObject): string =>
  JSON.stringify([
    status.phase,
    conditionOf({ status }, 'Ready'),
    status.containerStatuses?.map(({ state }: KubeObject) => state?.waiting?.reason),
  ]);
