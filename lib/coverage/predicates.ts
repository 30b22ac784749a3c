import type { Pod } from './model.ts';

export const podId = ({ namespace, name }: Pod): string => `${namespace}/${name}`;

/** `namespace/name` of the pod's DaemonSet. Other API groups, such as OpenKruise's, have a kind of that name too. */
export const daemonSetIdOf = ({ namespace, owner }: Pod): string | undefined =>
  owner?.kind === 'DaemonSet' && /^(apps|extensions)\//.test(owner.apiVersion)
    ? `${namespace}/${owner.name}`
    : undefined;

export const isTerminating = (pod: Pod): boolean => pod.deleteBy !== undefined;
export const isFinished = (pod: Pod): boolean => pod.phase === 'Failed' || pod.phase === 'Succeeded';
export const isLive = (pod: Pod): boolean => !isTerminating(pod) && !isFinished(pod);
export const isServing = (pod: Pod): boolean => isLive(pod) && pod.ready?.status === 'True';
