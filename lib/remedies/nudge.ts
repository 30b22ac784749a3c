import { marks } from '../coverage/marks.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';

/** Any change to an object makes its watchers look at it again, and this one means nothing else to anybody. */
export async function nudge(api: KubernetesApi, path: string, uid: string, now: number): Promise<void> {
  const annotations = { [marks.nudged]: `v1 ${new Date(now).toISOString()}` };
  // With the UID in the patch, the API server refuses it if the name has passed to another object.
  await api.send({ method: 'PATCH', path, body: { metadata: { uid, annotations } } });
}
