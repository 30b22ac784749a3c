import { names, NAMESPACE } from '../config/names.ts';
import type { Settings } from '../config/settings.ts';
import { remedies } from '../remedies/index.ts';
import type { Permission } from '../remedies/remedy.ts';
import { grant, OUR_LABELS, serviceAccount, type Manifest } from './identity.ts';

const WATCHING: Permission[] = [
  { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list', 'watch'] },
  { apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['list', 'watch'] },
];

const READING: Permission[] = [
  { apiGroups: [''], resources: ['nodes', 'pods', 'events'], verbs: ['get', 'list'] },
  { apiGroups: ['apps'], resources: ['daemonsets', 'controllerrevisions'], verbs: ['get', 'list'] },
];

const identity = (account: string, rules: readonly Permission[]) => [serviceAccount(account), ...grant(account, rules)];

function remedyIdentities({ mode }: Settings): Manifest[] {
  if (mode === 'observe') return [];
  const resourceNames = remedies.map(({ name }) => names.remedyAccount(name));
  const tokens = { apiGroups: [''], resources: ['serviceaccounts/token'], verbs: ['create'], resourceNames };
  return [
    ...remedies.flatMap(({ name, access }) => identity(names.remedyAccount(name), access.permissions)),
    ...grant('remediate', [tokens], NAMESPACE),
  ];
}

/** Everything that everynode needs inside the cluster, in an order in which it can be applied. */
export const manifestsFor = (settings: Settings): Manifest[] => [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels: OUR_LABELS } },
  ...identity('forwarder', WATCHING),
  ...identity('evaluate', READING),
  ...identity('remediate', READING),
  ...remedyIdentities(settings),
];
