import { hash } from 'node:crypto';
import { SECOND_MS, timestamp } from '../base/time.ts';
import type { KubernetesApi } from './api.ts';
import { hasStatus } from './errors.ts';
import { paths } from './paths.ts';
import { throughOutage } from './retries.ts';

export const EVENT_SOURCE = 'everynode';
/** The namespace that keeps the Events of a Node. */
export const OF_NO_NAMESPACE = 'default';

export const STARTUP_REASONS = ['WaitingForDaemons', 'KeptClosed', 'Admitted', 'AdmittedAtDeadline'] as const;
export const CHANGE_REASONS = ['Remedy', 'Drain', 'Undrain'] as const;

export interface EventSubject {
  kind: 'Node' | 'Pod' | 'DaemonSet';
  namespace?: string;
  name: string;
  uid: string;
}

/** A Kubernetes Event, which `kubectl describe` shows with its subject. */
export interface ClusterEvent {
  on: EventSubject;
  reason: (typeof STARTUP_REASONS | typeof CHANGE_REASONS)[number];
  message: string;
  isWarning?: boolean;
  /** Two replicas that say the same of one subject then write a single Event. */
  once?: boolean;
  /** For an Event that everynode reads back, and so tries to write through a short outage. */
  metadata?: { name?: string; annotations: Record<string, string> };
}

/** It never rejects: an Event is a trace, and must not stop what it tells of. */
export type RecordEvent = (event: ClusterEvent) => Promise<void>;

export const onNode = ({ name, uid }: { name: string; uid: string }): EventSubject => ({ kind: 'Node', name, uid });

const TIMEOUT_MS = 2 * SECOND_MS;
const OUTAGE_MS = 30 * SECOND_MS;
const LONGEST_MESSAGE = 1000;
/** Leaves room for the suffix within the 253 characters of a name. */
const LONGEST_PREFIX = 200;

function bodyOf({ on, reason, message, isWarning, once, metadata }: ClusterEvent, now: number) {
  const { kind, namespace, name, uid } = on;
  const suffix = hash('sha256', JSON.stringify([uid, reason, message, once ?? now])).slice(0, 16);
  return {
    metadata: { name: `${name.slice(0, LONGEST_PREFIX).replace(/[-.]+$/, '')}.${suffix}`, ...metadata },
    involvedObject: { apiVersion: kind === 'DaemonSet' ? 'apps/v1' : 'v1', kind, namespace, name, uid },
    type: isWarning ? 'Warning' : 'Normal',
    reason,
    message: message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE).toWellFormed()}…` : message,
    source: { component: EVENT_SOURCE },
    firstTimestamp: timestamp(now),
    lastTimestamp: timestamp(now),
    count: 1,
  };
}

export const eventRecorder =
  (api: KubernetesApi, onFailure: (error: unknown) => void = () => undefined): RecordEvent =>
  async (event) => {
    try {
      const path = paths.events(event.on.namespace ?? OF_NO_NAMESPACE);
      const body = bodyOf(event, api.clock.now());
      const post = (signal?: AbortSignal) => api.send({ method: 'POST', path, body, signal });
      // Each try has the same name, so one that follows a lost answer writes no second Event.
      await (event.metadata ? throughOutage(post, OUTAGE_MS) : post(AbortSignal.timeout(TIMEOUT_MS)));
    } catch (error) {
      if (!hasStatus(error, 409)) onFailure(error);
    }
  };
