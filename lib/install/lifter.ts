// The lifter's part in an install and an uninstall: new nodes depend on it, so it is not removed lightly.

import { InputError } from '../base/errors.ts';
import { LIFTER, NAMESPACE } from '../base/names.ts';
import { pollUntil } from '../base/retry.ts';
import { isStartupTaint } from '../coverage/startup.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import type { Manifest } from '../kubernetes/manifest.ts';
import { paths } from '../kubernetes/paths.ts';
import type { RawNode } from '../kubernetes/raw.ts';
import { findLifter, lifterIn, signsOfTaint } from '../startup/installed.ts';
import { removeTaint } from '../startup/lift.ts';
import { COLLECTIONS } from './installed.ts';
import { deleting, type Removal, type Stage } from './removal.ts';
import { isRolledOut } from './rollout.ts';

/** A deploy takes no flags. */
const BY_HAND = `run kubectl -n ${NAMESPACE} delete deployment ${LIFTER}, and try again`;

const liftsTaint = (manifests: readonly Manifest[], taint: string) =>
  manifests.some((manifest) => lifterIn(manifest)?.settings.startup.taint === taint);

/** Throws if nodes still arrive with the taint of the cluster's lifter, and `manifests` have no lifter for that taint. */
export async function refuseToDropLifter(
  api: KubernetesApi,
  manifests: readonly Manifest[],
  howToForce = BY_HAND,
): Promise<void> {
  const lifter = await findLifter(api);
  if (!lifter) return;
  const { settings, createdAt } = lifter;
  const { taint } = settings.startup;
  if (liftsTaint(manifests, taint)) return;
  const { signs, doubts } = await signsOfTaint(api, settings, createdAt);
  if (signs.length + doubts.length === 0) return;
  const lines = [
    `nodes ${signs.length > 0 ? 'still' : 'may still'} arrive with the taint ${taint}, and would stay closed without the lifter. Nothing was changed.`,
    ...signs,
    ...doubts,
    `Take the taint out of each pool's configuration first. If you have, ${howToForce}.`,
  ];
  throw new InputError(lines.join('\n'));
}

async function closedNodesIn(api: KubernetesApi, manifests: readonly Manifest[]): Promise<Removal[]> {
  const startup = (await findLifter(api))?.settings.startup;
  if (!startup || liftsTaint(manifests, startup.taint)) return [];
  const removalOf = (node: RawNode): Removal => ({
    change: `Node ${node.metadata?.name ?? ''}: lift ${startup.taint}`,
    // After a conflict, the stage lists the nodes again.
    apply: () => removeTaint(api, node, startup).then(() => undefined),
  });
  return api.list(paths.nodes(), {}, (node: RawNode) =>
    node.spec?.taints?.some((taint) => isStartupTaint(taint, startup)) ? removalOf(node) : undefined,
  );
}

/** Unless `manifests` lift the same taint. It must come before the lifter's Deployment goes or changes: only that names it. */
export const openingNodes = (manifests: readonly Manifest[] = []): Stage => ({
  title: 'Open the nodes that still wait for the lifter',
  find: (api) => closedNodesIn(api, manifests),
});

/** None if the manifests have a lifter. */
export const stagesWithoutLifter = (manifests: readonly Manifest[]): Stage[] =>
  manifests.some(lifterIn)
    ? []
    : [{ title: 'Stop the lifter', find: deleting(['Deployment'], ({ metadata }) => metadata.name === LIFTER) }];

/** Resolves to the reason if the manifests have a lifter, and its pods are not all up to date and ready in time. */
export async function awaitLifter(
  api: KubernetesApi,
  manifests: readonly Manifest[],
  timeoutMs: number,
): Promise<string | undefined> {
  const isReady = async () => isRolledOut(await api.get(`${COLLECTIONS.Deployment}/${LIFTER}`));
  if (!manifests.some(lifterIn) || (await pollUntil(timeoutMs, isReady))) return undefined;
  return `The lifter is not ready. See why with: kubectl -n ${NAMESPACE} describe deployment/${LIFTER}`;
}
