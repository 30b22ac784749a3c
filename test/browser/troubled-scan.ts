import { HOUR_MS } from '../../lib/base/time.ts';
import { aDaemonSetWith, aNode, aStatus, judged, NOW, podsOn, settingsWith } from '../builders/model.ts';
import { taint } from '../builders/parts.ts';
import { aScan } from '../scan/scans.ts';

const PAYMENTS = taint('dedicated', { value: 'payments' });
const PCI = taint('compliance', { value: 'pci' });

const pool = (name: string, size: number, fieldsAt?) =>
  Array.from({ length: size }, (_, at) =>
    aNode(`${name}-${at}`, { labels: { 'karpenter.sh/nodepool': name }, ...fieldsAt?.(at) }),
  );

export const REQUIRES_SENSOR = {
  required: [{ daemonSet: 'security/sensor', nodes: 'karpenter.sh/nodepool=payments' }],
};

/**
 * The critical cni lacks a pod on `gaps`, and its status has drifted. log-agent skips payments, where 12 of 60 nodes have
 * a second taint. The drain of batch-2 stopped hours ago.
 */
export function aTroubledScan({ gaps = ['general-7', 'general-9'], settings = {} } = {}) {
  const nodes = [
    ...pool('general', 30),
    ...pool('payments', 60, (at) => ({ taints: at < 12 ? [PAYMENTS, PCI] : [PAYMENTS] })),
    ...pool('batch', 5, (at) => (at === 2 ? { drain: { restoring: false, since: NOW - 9 * HOUR_MS } } : {})),
  ];
  const tolerations = [{ key: '', operator: 'Exists', value: '', effect: '' }];
  const cni = aDaemonSetWith({ tolerations }, 'cni', {
    priorityClass: 'system-node-critical',
    generation: 1,
    status: { ...aStatus(80), observedGeneration: 1 },
  });
  const logAgent = aDaemonSetWith({}, 'log-agent', { status: aStatus(35) });
  const pods = [
    ...podsOn(
      nodes.filter(({ name }) => !gaps.includes(name)),
      cni,
    ),
    ...podsOn(
      nodes.filter(({ taints }) => taints.length === 0),
      logAgent,
    ),
  ];
  const view = { nodes, daemonSets: [cni, logAgent], pods };
  return aScan(view, { ...judged(view, settings), settings: settingsWith(settings) });
}
