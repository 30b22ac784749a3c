import type { Revision } from '../../coverage/model.ts';
import type { RawRevision } from '../raw.ts';
import { identityOf } from './common.ts';

export const REVISION_LABEL = 'controller-revision-hash';

export function compactRevision({ metadata, revision }: RawRevision): Revision | undefined {
  const owner = metadata?.ownerReferences?.find(({ controller, kind }) => controller && kind === 'DaemonSet');
  const hash = metadata?.labels?.[REVISION_LABEL];
  if (!owner || hash === undefined) return undefined;
  return { daemonSetUid: owner.uid, number: revision, hash, createdAt: identityOf(metadata).createdAt };
}
