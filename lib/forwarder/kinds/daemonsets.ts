import { paths } from '../../kubernetes/paths.ts';
import type { RawDaemonSet } from '../../kubernetes/raw.ts';
import { deletionOf, ownAnnotationsOf, type Kind } from './kind.ts';

export const daemonSets: Kind<RawDaemonSet> = {
  resource: 'daemonsets',
  path: paths.daemonSets(),
  fields: {
    generation: ({ metadata }) => metadata?.generation,
    annotations: ownAnnotationsOf,
    deletion: deletionOf,
  },
  relativesOf: () => [],
  subjectOf: (daemonSet) => ({ type: 'DaemonSet Changed', names: { daemonSet } }),
};
