import type { ClusterView } from '../../lib/coverage/model.ts';
import { aDaemonSetWith, aNode, judged, NOW, settingsWith } from '../builders/model.ts';
import { GPU_TAINT } from '../builders/parts.ts';

export const aScan = (view: Partial<ClusterView>, fields = {}) => ({
  ...judged(view),
  now: NOW,
  settings: settingsWith(),
  source: 'cluster.json',
  target: {},
  omissions: [],
  ...fields,
});

/** Text that a terminal, a browser or a shell would act on if it were let. */
export const UNRULY = `\u001b[2J\u202e</script><img src=x onerror=alert(1)>"'$(echo ran)\`echo ran\`;&amp;`;

/** A cluster with that text wherever the cluster has a say. */
export function anUnrulyScan() {
  const daemonSet = aDaemonSetWith({}, `agent${UNRULY}`);
  const nodes = [aNode(`bare${UNRULY}`), aNode('tainted', { taints: [{ ...GPU_TAINT, key: UNRULY, value: UNRULY }] })];
  const createEvents = [{ daemonSetUid: daemonSet.uid, succeeded: false, at: NOW - 60_000, message: UNRULY }];
  return aScan(
    { nodes, daemonSets: [daemonSet], createEvents },
    { source: UNRULY, omissions: [UNRULY], warnings: [UNRULY] },
  );
}
