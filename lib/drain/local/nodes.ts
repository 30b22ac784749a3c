import pLimit from 'p-limit';
import { InputError } from '../../base/errors.ts';
import { byName } from '../../base/wording.ts';
import { marks } from '../../coverage/marks.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import { clusterCommand } from '../../kubernetes/cluster-flags.ts';
import type { KubeconfigChoice } from '../../kubernetes/kubeconfig.ts';
import { paths } from '../../kubernetes/paths.ts';
import type { RawNode } from '../../kubernetes/raw.ts';
import { unmatchedDaemonSets } from '../../safety/unmatched-names.ts';
import { readSnapshot, type NodeSnapshot } from '../snapshot.ts';
import { hasState, stateOf } from '../state.ts';

export interface NodeOptions extends KubeconfigChoice {
  selector?: string;
  parallel: number;
  timeout?: number;
  config?: string;
  dryRun?: boolean;
  verbose?: boolean;
  force?: boolean;
  allowLoss: readonly string[];
}

export const READS_AT_ONCE = 5;

export function requireChoice(names: readonly string[], { selector }: NodeOptions): void {
  if (names.length > 0 === (selector !== undefined))
    throw new InputError('name the nodes, or choose them with -l, but not both.');
}

/** The names as given, whether or not there are such Nodes, or those that match the selector. */
export async function chosenNames(
  api: KubernetesApi,
  names: readonly string[],
  { selector: labelSelector }: Pick<NodeOptions, 'selector'>,
): Promise<string[]> {
  if (labelSelector === undefined) return [...new Set(names)];
  return (await api.list(paths.nodes(), { labelSelector }, ({ metadata }: RawNode) => metadata?.name)).sort(byName);
}

/** It leaves out the names that no Node has. */
export async function snapshotsOf(api: KubernetesApi, names: readonly string[]): Promise<NodeSnapshot[]> {
  const valid = names.filter((name) => /^[a-z0-9][-a-z0-9.]*$/.test(name));
  const snapshots = await pLimit(READS_AT_ONCE).map(valid, (name) => readSnapshot(api, name));
  return snapshots.filter((snapshot) => snapshot !== undefined);
}

export const namesOf = (snapshots: readonly NodeSnapshot[]): string[] => snapshots.map(({ node }) => node.name);

export function requireFound(
  found: readonly NodeSnapshot[],
  names: readonly string[],
  { selector }: NodeOptions,
): void {
  const [missing] = new Set(names).difference(new Set(namesOf(found)));
  if (missing !== undefined) throw new InputError(`there is no node named "${missing}".`);
  if (selector !== undefined && found.length === 0) throw new InputError(`no node matches ${selector}.`);
}

/** All of them are read before any is changed, so that a mistyped name stops everything. */
export async function chosenSnapshots(
  api: KubernetesApi,
  names: readonly string[],
  options: NodeOptions,
): Promise<NodeSnapshot[]> {
  const snapshots = await snapshotsOf(api, await chosenNames(api, names, options));
  requireFound(snapshots, names, options);
  return snapshots;
}

/** A mistyped name would evict the very pod that was to stay, or stop a run at the one that was to go. */
export function requireKnown(flag: string, ids: readonly string[], { daemonSets }: NodeSnapshot): void {
  const [unknown] = unmatchedDaemonSets(
    flag,
    ids,
    daemonSets.map(({ id }) => id),
  );
  if (!unknown) return;
  const nearest = unknown.nearest === undefined ? '' : ` The nearest is ${unknown.nearest}.`;
  throw new InputError(`there is no DaemonSet ${unknown.name} for ${flag}.${nearest}`);
}

export function requireReadableState({ raw, node }: NodeSnapshot, choice: KubeconfigChoice): void {
  if (!hasState(raw) || stateOf(raw)) return;
  throw new InputError(
    `cannot read ${marks.drainState} on ${node.name}; a later release may have written it. ` +
      `To remove it and the hold, and leave the cordon, run: ${clusterCommand(['everynode', 'undrain', node.name, '--force'], choice)}`,
  );
}
