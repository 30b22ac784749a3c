// A volume whose driver has gone can no longer be unstaged, and so cannot follow its pod to another node.

import { daemonSetIdOf } from '../coverage/predicates.ts';
import { isStorageDriver } from '../coverage/roles.ts';
import { paths } from '../kubernetes/paths.ts';
import type { RawClaim, RawVolume } from '../kubernetes/raw.ts';
import { ifAllowed } from '../kubernetes/reader.ts';
import type { DrainPod, NodeSnapshot, SnapshotReader } from './snapshot.ts';
import type { DrainObstacle, DrainOptions } from './step.ts';

type VolumeSpec = NonNullable<RawVolume['spec']>;

/** These are attached too, under names that their PersistentVolumes do not give. */
const IN_TREE_DISKS = [
  'awsElasticBlockStore',
  'azureDisk',
  'cinder',
  'fc',
  'gcePersistentDisk',
  'iscsi',
  'rbd',
  'vsphereVolume',
] satisfies (keyof VolumeSpec)[];

/** Empty if the claim is not bound. */
async function volumeOf(claim: string, reader: SnapshotReader): Promise<VolumeSpec> {
  const [namespace = '', name = ''] = claim.split('/');
  const bound = (await reader.find<RawClaim>(paths.claim({ namespace, name })))?.spec?.volumeName;
  const volume = bound ? await reader.find<RawVolume>(paths.volume(bound)) : undefined;
  return volume?.spec ?? {};
}

const nameOnNode = ({ csi }: VolumeSpec) => csi && `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`;

const claimsOf = (pods: readonly DrainPod[]) => new Set(pods.flatMap(({ claims }) => claims));

/**
 * The attached volumes that are not those of a pod still on the node. A Node does not say whose a volume is, so each
 * claim of a pod that leaves before the drivers excuses any one volume: a mistake shows once that pod has gone. The
 * claims of kept pods and of the drivers themselves get no such second look, so their volumes are looked up.
 */
export async function attachedVolumes(
  { raw: { status }, pods, daemonSets }: NodeSnapshot,
  { keep }: DrainOptions,
  reader: SnapshotReader,
): Promise<DrainObstacle[]> {
  const attached = status?.volumesAttached?.map(({ name }) => name) ?? [];
  if (attached.length === 0) return [];

  const staying = [...keep, ...daemonSets.filter(isStorageDriver).map(({ id }) => id)];
  const lastClaims = claimsOf(pods.filter((pod) => staying.includes(daemonSetIdOf(pod) ?? '')));
  const volumes = await ifAllowed(Promise.all(Array.from(lastClaims, (claim) => volumeOf(claim, reader))));
  const own = new Set(volumes?.map(nameOnNode));
  const inTree = volumes?.filter((volume) => IN_TREE_DISKS.some((kind) => kind in volume)) ?? [];
  const excused = claimsOf(pods).size - lastClaims.size + inTree.length;

  const isInUse = (name: string) => status?.volumesInUse?.includes(name) ?? false;
  const others = attached.filter((name) => isInUse(name) && !own.has(name));
  const doubt = volumes
    ? ''
    : `, and it takes get on persistentvolumeclaims and persistentvolumes to tell whether it belongs to ${[...lastClaims].join(' or ')}`;
  return attached
    .filter((name) => !isInUse(name) || (others.length > excused && others.includes(name)))
    .map((subject) => ({ subject, because: `the volume is still attached${doubt}`, outlook: 'uncertain' }));
}
