import type { CreateEvent } from '../../coverage/model.ts';
import type { RawEvent } from '../raw.ts';
import { timeOf } from './common.ts';

export function compactCreateEvent(event: RawEvent): CreateEvent | undefined {
  const { involvedObject, reason, message, series, lastTimestamp, eventTime, metadata } = event;
  if (involvedObject.kind !== 'DaemonSet' || (reason !== 'FailedCreate' && reason !== 'SuccessfulCreate')) {
    return undefined;
  }
  return {
    daemonSetUid: involvedObject.uid ?? '',
    succeeded: reason === 'SuccessfulCreate',
    at: timeOf(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp) ?? 0,
    message: message ?? '',
  };
}
