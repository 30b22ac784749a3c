import { Account } from '../../aws/account.ts';
import { readStackOutputs } from '../../aws/stack-outputs.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import { fingerprintOf } from '../../manifests/index.ts';
import type { StackOutputs } from '../../manifests/stack-outputs.ts';
import { connect } from '../survey.ts';
import { clusterVerdict, credentialsVerdict } from './cluster.ts';
import { eksChecks } from './eks.ts';
import { webIdentityVerdict } from './forwarder-identity.ts';
import { manifestsVerdict, policiesVerdict } from './manifests.ts';
import { deadLettersVerdict, forwarderVerdict, roundTripVerdict } from './pipeline.ts';
import { rightsVerdict } from './rights.ts';
import type { InAccount, InCluster, Site } from './site.ts';
import { slackVerdict } from './slack.ts';
import { bootstrapVerdict, imageVerdict, stackVerdict } from './stack.ts';
import { checking, fail, linesOf, pass, unknown, type Check, type Verdict } from './verdict.ts';

async function reachCluster(site: Site): Promise<{ check: Check; api?: KubernetesApi }> {
  try {
    const api = await connect(site.options);
    return { api, check: { name: 'cluster', ...(await clusterVerdict(site, api)) } };
  } catch (error) {
    const advice = `Give a kubeconfig that reaches ${site.settings.cluster}, with --kubeconfig or --context.`;
    return { check: { name: 'cluster', ...fail(linesOf(error), { advice }) } };
  }
}

async function reachAccount(): Promise<{ check: Check; account?: Account }> {
  try {
    const account = await Account.open();
    return { account, check: { name: 'aws', ...pass(`${account.caller.arn} in ${account.caller.region}`) } };
  } catch (error) {
    const advice = 'Set AWS_PROFILE and AWS_REGION, or log in again. The other checks need that.';
    return { check: { name: 'aws', ...fail(linesOf(error), { advice }) } };
  }
}

/** How the functions log in to the cluster, and the forwarder to AWS. */
function identityChecks(site: InAccount, api: KubernetesApi | undefined): Promise<Check | Check[]>[] {
  const { eks, forwarder } = site.settings;
  if (eks) return [eksChecks(site, api?.connection.server)];
  return [
    ...(site.stack ? [checking('credentials', () => credentialsVerdict(site))] : []),
    ...(forwarder.oidcIssuer
      ? [checking('forwarder-identity', () => webIdentityVerdict(site, forwarder.oidcIssuer))]
      : []),
  ];
}

function deployedChecks(site: InAccount, stack: StackOutputs, api: KubernetesApi | undefined): Promise<Check>[] {
  const inCluster = (name: string, verdictOn: (site: InCluster) => Promise<Verdict>) =>
    checking(name, () => {
      if (!api) return unknown('This needs access to the cluster.');
      if (stack.fingerprint !== fingerprintOf(site.settings)) return unknown("This needs the stack's own settings.");
      return verdictOn({ ...site, stack, api });
    });
  return [
    inCluster('manifests', manifestsVerdict),
    inCluster('rights', rightsVerdict),
    inCluster('admission-policies', policiesVerdict),
    checking('forwarder', () => forwarderVerdict(site, api)),
    checking('round-trip', () => roundTripVerdict(site)),
    checking('dead-letters', () => deadLettersVerdict(site)),
  ];
}

async function checksOf(site: InAccount, api: KubernetesApi | undefined): Promise<Check[]> {
  const { slack } = site.settings;
  const checks = await Promise.all([
    checking('stack', () => stackVerdict(site)),
    ...identityChecks(site, api),
    ...(site.stack
      ? deployedChecks(site, site.stack, api)
      : [checking('bootstrap', () => bootstrapVerdict(site)), checking('image', () => imageVerdict(site))]),
    ...(slack ? [checking('slack', () => slackVerdict(site, slack))] : []),
  ]);
  return checks.flat();
}

/** Every check that applies, with each link before those that depend on it. */
export async function examine(site: Site): Promise<Check[]> {
  const [{ api, check: ofCluster }, { account, check: ofAccount }] = await Promise.all([
    reachCluster(site),
    reachAccount(),
  ]);
  if (!account) return [ofCluster, ofAccount];
  const others = await readStackOutputs(site.settings.cluster).then(
    (stack) => checksOf({ ...site, account, stack }, api),
    (error: unknown) => [{ name: 'stack', ...unknown(linesOf(error)) }],
  );
  return [ofCluster, ofAccount, ...others];
}
