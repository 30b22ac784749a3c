import type { KubernetesApi } from './api.ts';
import type { RawMetadata } from './raw.ts';
import { ifAllowed } from './reader.ts';

/**
 * The UID of kube-system, if this login may read it. Nothing else identifies a cluster: each kubeconfig has names of its
 * own, and through a tunnel or a proxy many clusters share one address.
 */
export const clusterUidOf = async (api: KubernetesApi): Promise<string | undefined> =>
  (await ifAllowed(api.find<{ metadata: RawMetadata }>('/api/v1/namespaces/kube-system')))?.metadata.uid;
