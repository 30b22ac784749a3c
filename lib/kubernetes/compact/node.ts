import { marks } from '../../coverage/marks.ts';
import type { Node } from '../../coverage/model.ts';
import type { RawNode } from '../raw.ts';
import { conditionOf, identityOf, timeOf, wishesOf } from './common.ts';
import { resourcesOf } from './demand.ts';

export const compactNode = ({ metadata, spec, status }: RawNode): Node => ({
  ...identityOf(metadata),
  ...wishesOf(metadata),
  deletedAt: timeOf(metadata?.deletionTimestamp),
  labels: metadata?.labels ?? {},
  taints: (spec?.taints ?? []).map(({ key, value, effect, timeAdded }) => ({
    key,
    value: value ?? '',
    effect,
    addedAt: timeOf(timeAdded),
  })),
  cordoned: spec?.unschedulable ?? false,
  held: metadata?.labels?.[marks.held] !== undefined,
  allocatable: resourcesOf(status?.allocatable),
  ready: conditionOf(status?.conditions, 'Ready'),
  providerId: spec?.providerID,
  bootId: status?.nodeInfo?.bootID,
});
