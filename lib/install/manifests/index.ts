import { hash } from 'node:crypto';
import { FORWARDER, names, NAMESPACE } from '../../base/names.ts';
import { DRAIN, drainAccess, pipelineMayDrain } from '../../drain/access.ts';
import { holdManifests } from '../../drain/hold.ts';
import { OUR_LABELS, type Manifest } from '../../kubernetes/manifest.ts';
import { CHANGE_REASONS, STARTUP_REASONS } from '../../kubernetes/record-event.ts';
import { TOKEN_SECONDS } from '../../kubernetes/service-account.ts';
import { isEverOn, remedies } from '../../remedies/index.ts';
import { recordingEvents, type Access, type AdmissionRule, type Permission } from '../../safety/access.ts';
import type { Settings } from '../../settings/settings.ts';
import { ADMIT, liftingAccess } from '../../startup/access.ts';
import { admissionPoliciesFor } from './admission.ts';
import { forwarderImageOf, forwarderManifests } from './forwarder.ts';
import { grant, serviceAccount, subjectOf } from './identity.ts';
import { lifterManifests } from './lifter.ts';
import { STACK_ANNOTATION, stackIdOf, stampOf, type StackFacts } from './stack-outputs.ts';

const drainAccounts = (settings: Settings): { account: string; access: Access }[] =>
  pipelineMayDrain(settings) ? [{ account: names.remedyAccount(DRAIN), access: drainAccess }] : [];

/** No account of ours may write an admission policy, so the pipeline depends on finding the hold installed. */
const drainManifests = (settings: Settings): Manifest[] => (pipelineMayDrain(settings) ? holdManifests : []);

const WATCHING: Permission[] = [
  { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list', 'watch'] },
  { apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['list', 'watch'] },
];

export const READING: Permission[] = [
  { apiGroups: [''], resources: ['nodes', 'pods', 'events'], verbs: ['get', 'list'] },
  { apiGroups: ['apps'], resources: ['daemonsets', 'controllerrevisions'], verbs: ['get', 'list'] },
  { apiGroups: ['storage.k8s.io'], resources: ['csinodes'], verbs: ['get', 'list'] },
];

const BUDGETS: Permission = { apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: ['list'] };

/** For a drain, to tell the volumes of the pods that it keeps from those that it must wait for. */
const VOLUMES: Permission = {
  apiGroups: [''],
  resources: ['persistentvolumeclaims', 'persistentvolumes'],
  verbs: ['get'],
};

function identity(settings: Settings, account: string, rules: readonly Permission[]): Manifest[] {
  const subject = subjectOf(settings, account);
  return [...(subject.kind === 'ServiceAccount' ? [serviceAccount(account)] : []), ...grant(account, subject, rules)];
}

/** The accounts for which `remediate` may request a token: none in observe mode, and none for a remedy that is off. */
export function actingAccounts(settings: Settings): { account: string; access: Access }[] {
  if (settings.mode === 'observe') return [];
  const ofRemedies = remedies.flatMap((remedy) =>
    remedy.access !== 'operator' && remedy.access.permissions.length > 0 && isEverOn(remedy, settings)
      ? { account: names.remedyAccount(remedy.name), access: remedy.access }
      : [],
  );
  const { startup } = settings;
  const ofStartup = startup ? [{ account: names.remedyAccount(ADMIT), access: liftingAccess(startup) }] : [];
  return [...ofRemedies, ...ofStartup, ...drainAccounts(settings)];
}

const SHORT_TOKENS: AdmissionRule = {
  apiGroup: '',
  resource: 'serviceaccounts/token',
  operation: 'CREATE',
  expression: `object.spec.expirationSeconds <= ${TOKEN_SECONDS}`,
  mayOnly: 'request tokens that last ten minutes',
};

const EVENTS = recordingEvents([...CHANGE_REASONS, ...STARTUP_REASONS]);

function actingManifests(settings: Settings): Manifest[] {
  const accounts = actingAccounts(settings);
  // An empty list of names would allow every name.
  if (accounts.length === 0) return [];
  const resourceNames = accounts.map(({ account }) => account);
  const tokens = { apiGroups: [''], resources: ['serviceaccounts/token'], verbs: ['create'], resourceNames };
  const policies = (account: string, admissionRules: AdmissionRule[]) =>
    admissionPoliciesFor(account, subjectOf(settings, account), admissionRules);
  // The policies come first, so that no account is ever unconfined.
  return [
    ...policies('remediate', [SHORT_TOKENS, ...EVENTS.admissionRules]),
    ...accounts.flatMap(({ account, access }) => policies(account, access.admissionRules)),
    ...accounts.flatMap(({ account, access }) => identity(settings, account, access.permissions)),
    ...grant('remediate', subjectOf(settings, 'remediate'), [tokens], NAMESPACE),
    ...grant('remediate-create-events', subjectOf(settings, 'remediate'), EVENTS.permissions),
  ];
}

const accessManifests = (settings: Settings): Manifest[] => [
  ...identity(settings, FORWARDER, WATCHING),
  ...identity(settings, 'evaluate', READING),
  ...identity(settings, 'remediate', [...READING, BUDGETS, ...(pipelineMayDrain(settings) ? [VOLUMES] : [])]),
  ...drainManifests(settings),
  ...actingManifests(settings),
];

const NO_BUNDLE = Buffer.of();

/** Changes whenever these settings, in this version of everynode, call for other rights or another pod. */
export function fingerprintOf(settings: Settings): string {
  const forwarder = forwarderManifests(settings, { region: '-', forwarderRole: '-' }, NO_BUNDLE);
  const lifter = lifterManifests(settings, NO_BUNDLE);
  return hash('sha256', JSON.stringify([accessManifests(settings), forwarder, ...lifter])).slice(0, 16);
}

function namespaceOf(settings: Settings, facts: StackFacts | undefined): Manifest {
  const labels = { ...OUR_LABELS, 'pod-security.kubernetes.io/enforce': 'restricted' };
  const forwarderImage = facts && forwarderImageOf(settings);
  const annotations = {
    ...stampOf({ fingerprint: fingerprintOf(settings), forwarderImage, forwarderRole: facts?.forwarderRole }),
    ...(facts && { [STACK_ANNOTATION]: stackIdOf(settings.cluster, facts.region) }),
  };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels, annotations } };
}

/**
 * Everything that everynode needs inside the cluster, in an order in which it can be applied. Without the stack's
 * facts the forwarder is left out. Without the bundles, the result is good only for comparing.
 */
export const manifestsFor = (
  settings: Settings,
  facts?: StackFacts,
  bundle: Buffer = NO_BUNDLE,
  lifterBundle: Buffer = NO_BUNDLE,
): Manifest[] => [
  namespaceOf(settings, facts),
  ...accessManifests(settings),
  ...(facts ? forwarderManifests(settings, facts, bundle) : []),
  ...lifterManifests(settings, lifterBundle),
];
