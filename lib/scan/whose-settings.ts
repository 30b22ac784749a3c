import { lstatSync } from 'node:fs';
import { InputError } from '../base/errors.ts';
import { SETTINGS_FILE } from '../base/names.ts';
import { clusterUidOf } from '../kubernetes/cluster-uid.ts';
import { clientOf } from '../kubernetes/connect.ts';
import type { KubeconfigConnection } from '../kubernetes/kubeconfig.ts';
import { settingsFrom } from '../pipeline/settings.ts';
import type { Settings } from '../settings/settings.ts';
import { identityOf } from './init/identity.ts';

/** The settings in the current folder, if it has any. A link that leads nowhere is an error, like any broken file. */
export function settingsHere(): Settings | undefined {
  if (!lstatSync(SETTINGS_FILE, { throwIfNoEntry: false })) return undefined;
  try {
    return settingsFrom(SETTINGS_FILE);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${error.message}\nTo run without ./${SETTINGS_FILE}, add --no-config.`, { cause: error });
  }
}

/** Whether settings are those of the cluster that a context leads to. A `namesake` has their name, and another UID. */
export type Ownership = 'own' | 'other' | 'namesake' | 'unknown';

/** What kubeadm, k3s, kind and others call every cluster. */
const STOCK_NAMES = ['default', 'kubernetes', 'kind', 'local', 'cluster', 'cluster-local', 'admin', 'inclustercontext'];

function isNamedFor({ cluster, eks }: Settings, context: string): boolean {
  const named = identityOf([], context);
  if (eks?.name !== undefined && named.eks) return named.eks.name === eks.name;
  return named.name === cluster && !STOCK_NAMES.includes(cluster);
}

/** `contexts` are all those of the kubeconfig. Two regions can each have a `prod`, so a name that is shared proves nothing. */
export function ownershipByName(settings: Settings, context: string, contexts: readonly string[]): Ownership {
  const namesakes = contexts.filter((each) => isNamedFor(settings, each));
  if (namesakes.includes(context)) return namesakes.length === 1 ? 'own' : 'unknown';
  const isOtherOnEks = settings.eks !== undefined && identityOf([], context).eks !== undefined;
  return namesakes.length > 0 || isOtherOnEks ? 'other' : 'unknown';
}

/** `unknown` if the settings have no UID, or the login may not read the cluster's. */
export async function ownershipByUid({ clusterUid }: Settings, connection: KubeconfigConnection): Promise<Ownership> {
  const uid = clusterUid && (await clusterUidOf(clientOf(connection)));
  if (uid === undefined) return 'unknown';
  return uid === clusterUid ? 'own' : 'other';
}

export async function ownershipOf(settings: Settings, connection: KubeconfigConnection): Promise<Ownership> {
  const byUid = await ownershipByUid(settings, connection);
  const byName = ownershipByName(settings, connection.context, connection.contexts);
  if (byUid === 'other' && byName === 'own') return 'namesake';
  return byUid === 'unknown' ? byName : byUid;
}

/** It may be the same cluster, rebuilt. Going by the defaults would then pass what the file requires, run after run. */
export const namesakeError = ({ cluster }: Settings, { context }: KubeconfigConnection): InputError =>
  new InputError(
    `./${SETTINGS_FILE} is for ${cluster}, but its clusterUid is not that of the context ${context}. If ${cluster} was rebuilt, remove clusterUid from the file. If this is another cluster, add --no-config.`,
  );
