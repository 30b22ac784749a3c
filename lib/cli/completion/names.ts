import { SECOND_MS } from '../../base/time.ts';
import { withDeadline } from '../../fleet/side-by-side.ts';
import { connect } from '../../kubernetes/connect.ts';
import type { KubeconfigChoice } from '../../kubernetes/kubeconfig.ts';
import { contextNames } from '../../kubernetes/login/files.ts';
import { paths } from '../../kubernetes/paths.ts';
import type { RawMetadata } from '../../kubernetes/raw.ts';

/** The shell hangs until the answer comes. */
const PATIENCE_MS = 3 * SECOND_MS;

const LISTS = {
  nodes: { path: paths.nodes(), nameOf: ({ name = '' }) => name },
  daemonSets: { path: paths.daemonSets(), nameOf: ({ namespace = '', name = '' }) => `${namespace}/${name}` },
  // Only those that have a DaemonSet, which takes no further right.
  namespaces: { path: paths.daemonSets(), nameOf: ({ namespace = '' }) => namespace },
} satisfies Record<string, { path: string; nameOf: (metadata: RawMetadata) => string }>;

export type NameKind = keyof typeof LISTS | 'contexts';

export async function namesOf(kind: NameKind, choice: KubeconfigChoice): Promise<string[]> {
  if (kind === 'contexts') return contextNames(choice.kubeconfig);
  const { path, nameOf } = LISTS[kind];
  const names = await withDeadline(PATIENCE_MS, async (limits) =>
    (await connect({ ...choice, ...limits, onlyReads: true })).list(
      path,
      {},
      ({ metadata }: { metadata: RawMetadata }) => nameOf(metadata),
    ),
  );
  return [...new Set(names)];
}
