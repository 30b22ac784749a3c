import { ago, waiting } from './objects.ts';

/** A warning about the pod `agent-a`, of a minute ago. */
export const event = (reason, message, { uid = 'agent-a', ...fields } = {}) => ({
  ...{ kind: 'Event', metadata: {}, involvedObject: { kind: 'Pod', uid }, type: 'Warning' },
  ...{ reason, message, lastTimestamp: ago(1), ...fields },
});

/** A run that ended `ended` minutes ago, after `ran` minutes. */
export const exit = (ended, ran, fields) => ({
  terminated: { exitCode: 1, startedAt: ago(ended + ran), finishedAt: ago(ended), ...fields },
});

export const crashing = (ran = 0.5, fields = {}) => ({
  ...waiting('CrashLoopBackOff'),
  restartCount: 8,
  lastState: exit(30, ran, fields),
});

export const CREATING = { container: waiting('ContainerCreating') };
