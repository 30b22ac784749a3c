import { printable } from '../base/printable.ts';
import { indented } from '../base/wording.ts';
import { install } from '../install/install.ts';
import { refuseToDropLifter } from '../install/lifter.ts';
import { describeInstall } from '../install/plan.ts';
import { STAGE_TIMEOUT_MS } from '../install/removal.ts';
import { requireSameCluster } from '../install/same-cluster.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { connect } from '../kubernetes/connect.ts';
import type { KubeconfigChoice } from '../kubernetes/kubeconfig.ts';
import { settingsFrom } from '../pipeline/settings.ts';
import { agreesToAll } from './confirm.ts';
import { exit } from './exit.ts';
import { stackManifests, type StackManifestsOptions } from './manifests.ts';
import { progress } from './progress.ts';
import { checkNamed } from './settings-file.ts';

export interface InstallCommandOptions extends KubeconfigChoice, StackManifestsOptions {
  /** For the forwarder's rollout, in milliseconds. */
  timeout: number;
  yes?: boolean;
  dryRun?: boolean;
  force?: boolean;
}

/** Connects, and refuses a cluster that is known not to be that of the settings. */
export async function connectToOwn(options: KubeconfigChoice & StackManifestsOptions): Promise<KubernetesApi> {
  const { config, fromSettings } = options;
  const { connection } = await checkNamed(config, options, 'changes');
  const api = await connect({ ...options, connection });
  const cluster = fromSettings
    ? { unknownBecause: '--from-settings asks nothing of AWS' }
    : await (await import('../aws/stack-cluster.ts')).clusterOfStack(settingsFrom(config));
  if ('server' in cluster) await requireSameCluster(api, cluster);
  else progress(`Check that this is the stack's cluster. everynode cannot tell, since ${cluster.unknownBecause}`);
  return api;
}

export async function runInstall(options: InstallCommandOptions): Promise<number> {
  const manifests = await stackManifests(options);
  const api = await connectToOwn(options);
  const plan = (await describeInstall(api, manifests)).map(printable);
  if (!options.force) await refuseToDropLifter(api, manifests, 'add --force');

  const { server } = api.connection;
  console.log(
    plan.length > 0 ? [`On ${server}:`, ...indented(plan), ''].join('\n') : `Nothing to change on ${server}.`,
  );
  if (options.dryRun) return exit.clean;
  if (plan.length > 0 && !(await agreesToAll([`Install everynode on ${server}?`], options.yes === true)))
    return exit.unfinished;

  const limits = { rolloutTimeoutMs: options.timeout, stageTimeoutMs: STAGE_TIMEOUT_MS };
  const outcome = await install(api, manifests, { ...limits, progress, force: options.force });
  if (outcome.kind !== 'done') {
    console.log(`${printable(outcome.because)}\nWhat was applied stays. Fix the cause, and run this again.`);
    return exit.unfinished;
  }
  console.log('everynode is installed, and the forwarder is ready. Check each link with: everynode doctor');
  return exit.clean;
}
