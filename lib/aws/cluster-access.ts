import { z } from 'zod';
import { names, type ClusterIdentity } from '../config/names.ts';
import type { Settings } from '../config/settings.ts';
import { MINUTE_MS } from '../coverage/time.ts';
import { KubernetesApi } from '../kubernetes/api.ts';
import { tokenConnection } from '../kubernetes/connection.ts';
import { cached } from './cached.ts';
import { readSecret } from './secrets.ts';

const credentialsSchema = z.object({
  server: z.url({ protocol: /^https$/ }),
  certificateAuthority: z.string().includes('BEGIN CERTIFICATE'),
  token: z.string().trim().min(1),
});

/** A rotated credential is in use this long after it was stored. */
const REFRESH_MS = 5 * MINUTE_MS;

/** How one of the functions reaches the cluster. */
export const clusterAccess = ({ cluster }: Settings, identity: ClusterIdentity): (() => Promise<KubernetesApi>) =>
  cached(REFRESH_MS, async () => {
    const { token, ...server } = await readSecret(names.credentialsSecret(cluster, identity), credentialsSchema);
    return new KubernetesApi(tokenConnection({ ...server, token: () => Promise.resolve(token) }));
  });
