import type { Pod } from '../../coverage/model.ts';
import type { RawPod, RawPodSpec } from '../raw.ts';
import { conditionOf, constraintsOf, identityOf, timeOf } from './common.ts';
import { demandOf } from './demand.ts';

/** The controller aims a pod by requiring one value of the field `metadata.name`, and reads only the first such. */
function aimOf(spec: RawPodSpec | undefined): string | undefined {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const names = terms
    ?.flatMap(({ matchFields }) => matchFields ?? [])
    .find(({ key, operator }) => key === 'metadata.name' && operator === 'In')?.values;
  return names?.length === 1 ? names[0] : undefined;
}

export function compactPod(pod: RawPod): Pod {
  const { metadata, spec, status } = pod;
  const bound = spec?.nodeName !== undefined;
  const controller = metadata?.ownerReferences?.find((reference) => reference.controller);
  return {
    ...identityOf(metadata),
    namespace: metadata?.namespace ?? '',
    deleteBy: timeOf(metadata?.deletionTimestamp),
    owner: controller && {
      apiVersion: controller.apiVersion,
      kind: controller.kind,
      name: controller.name,
      uid: controller.uid,
    },
    node: spec?.nodeName ?? aimOf(spec),
    bound,
    static: metadata?.annotations?.['kubernetes.io/config.mirror'] !== undefined,
    priority: spec?.priority ?? 0,
    constraints: constraintsOf(spec),
    demand: demandOf(pod),
    finalizers: metadata?.finalizers ?? [],
    scheduled: bound ? undefined : conditionOf(status?.conditions, 'PodScheduled'),
    nominatedNode: status?.nominatedNodeName,
    phase: status?.phase ?? 'Pending',
    ready: conditionOf(status?.conditions, 'Ready'),
  };
}
