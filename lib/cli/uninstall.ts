import { NAMESPACE } from '../base/names.ts';
import { printable } from '../base/printable.ts';
import { indented, namesWithin, paragraphs } from '../base/wording.ts';
import { requireNoLiveRun } from '../drain/local/exec-liveness.ts';
import { refuseToDropLifter } from '../install/lifter.ts';
import { describeRemoval, foreignObjectsIn, STAGE_TIMEOUT_MS, type Removal } from '../install/removal.ts';
import { planUninstall, uninstall } from '../install/uninstall.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { connect } from '../kubernetes/connect.ts';
import type { KubeconfigChoice } from '../kubernetes/kubeconfig.ts';
import { agreesToAll } from './confirm.ts';
import { thisHost } from './drain/run-command.ts';
import { exit } from './exit.ts';
import { progress } from './progress.ts';

export interface UninstallOptions extends KubeconfigChoice {
  yes?: boolean;
  dryRun?: boolean;
  force?: boolean;
}

const linesOf = (removals: readonly Removal[]) => indented(removals.map(describeRemoval).map(printable));

export async function removeAll(api: KubernetesApi, stageTimeoutMs = STAGE_TIMEOUT_MS): Promise<number> {
  const left = await uninstall(api, { stageTimeoutMs, progress });
  if (left.length > 0) {
    const advice = 'A finalizer may hold them, or GitOps put them back. Fix the cause, and run this again.';
    console.log(['Stopped, because these changes did not take effect:', ...linesOf(left), advice].join('\n'));
    return exit.unfinished;
  }
  console.log('everynode is removed from the cluster. If it has a stack in AWS, remove that with: cdk destroy');
  return exit.clean;
}

export async function runUninstall(options: UninstallOptions): Promise<number> {
  const api = await connect(options);
  if (!options.force) await refuseToDropLifter(api, [], 'add --force');
  const plan = await planUninstall(api);
  const foreign = await foreignObjectsIn(api);
  if (foreign.length > 0) {
    progress(`The namespace ${NAMESPACE} stays, since it holds what is not ours: ${namesWithin(80, foreign)}`);
  }
  if (plan.length === 0) {
    console.log('Nothing to remove.');
    return exit.clean;
  }

  console.log(`${paragraphs(plan.map(({ title, removals }) => [title, ...linesOf(removals)]))}\n`);
  if (options.dryRun) return exit.clean;
  const agreed = await agreesToAll([`Remove everynode from ${api.connection.server}?`], options.yes === true);
  if (!agreed) return exit.unfinished;
  await requireNoLiveRun({ api, host: thisHost(), choice: options });
  return removeAll(api);
}
