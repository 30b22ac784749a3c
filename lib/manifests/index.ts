import { names, NAMESPACE } from '../config/names.ts';
import type { Settings } from '../config/settings.ts';
import { TOKEN_SECONDS } from '../kubernetes/scoped.ts';
import type { Access, Confinement, Permission } from '../remedies/access.ts';
import { isEverOn, remedies } from '../remedies/index.ts';
import { confine } from './confinement.ts';
import { drainAccounts, drainManifests } from './drain.ts';
import { grant, OUR_LABELS, serviceAccount, type Manifest } from './identity.ts';

const WATCHING: Permission[] = [
  { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list', 'watch'] },
  { apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['list', 'watch'] },
];

const READING: Permission[] = [
  { apiGroups: [''], resources: ['nodes', 'pods', 'events'], verbs: ['get', 'list'] },
  { apiGroups: ['apps'], resources: ['daemonsets', 'controllerrevisions'], verbs: ['get', 'list'] },
];

const BUDGETS: Permission = { apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: ['list'] };

const identity = (account: string, rules: readonly Permission[]) => [serviceAccount(account), ...grant(account, rules)];

/** What `remediate` may request a token for. In observe mode nothing, and a remedy that is off has no account. */
export function actingAccounts(settings: Settings): { account: string; access: Access }[] {
  if (settings.mode === 'observe') return [];
  const ofRemedies = remedies.flatMap((remedy) =>
    remedy.access !== 'operator' && remedy.access.permissions.length > 0 && isEverOn(remedy, settings)
      ? { account: names.remedyAccount(remedy.name), access: remedy.access }
      : [],
  );
  return [...ofRemedies, ...drainAccounts(settings)];
}

const SHORT_TOKENS: Confinement = {
  apiGroup: '',
  resource: 'serviceaccounts/token',
  operation: 'CREATE',
  expression: `object.spec.expirationSeconds <= ${TOKEN_SECONDS}`,
  mayOnly: 'request tokens that last ten minutes',
};

function actingIdentities(settings: Settings): Manifest[] {
  const accounts = actingAccounts(settings);
  // An empty list of names would allow every name.
  if (accounts.length === 0) return [];
  const resourceNames = accounts.map(({ account }) => account);
  const tokens = { apiGroups: [''], resources: ['serviceaccounts/token'], verbs: ['create'], resourceNames };
  // The policies come first, so that no account is ever unconfined.
  return [
    ...confine('remediate', [SHORT_TOKENS]),
    ...accounts.flatMap(({ account, access }) => confine(account, access.confinements)),
    ...accounts.flatMap(({ account, access }) => identity(account, access.permissions)),
    ...grant('remediate', [tokens], NAMESPACE),
  ];
}

/** Everything that everynode needs inside the cluster, in an order in which it can be applied. */
export const manifestsFor = (settings: Settings): Manifest[] => [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels: OUR_LABELS } },
  ...identity('forwarder', WATCHING),
  ...identity('evaluate', READING),
  ...identity('remediate', [...READING, BUDGETS]),
  ...drainManifests(settings),
  ...actingIdentities(settings),
];
