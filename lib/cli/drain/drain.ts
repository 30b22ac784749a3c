import pLimit from 'p-limit';
import { InputError } from '../../config/input-error.ts';
import { podId } from '../../coverage/predicates.ts';
import { warningsFor } from '../../drain/costs.ts';
import { cordon, describeDrained, needsHold, stepDrain, type Drained } from '../../drain/drain.ts';
import { HOLD } from '../../drain/hold.ts';
import { lasting, lossesIn } from '../../drain/obstacles.ts';
import { orderOf } from '../../drain/order.ts';
import type { Site } from '../../drain/site.ts';
import { stateOf } from '../../drain/state.ts';
import { describeObstacle, waitingFor, type Terms } from '../../drain/terms.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import { Confirmer } from '../confirm.ts';
import { exit } from '../exit.ts';
import { connect, settingsFrom } from '../survey.ts';
import { holdSetupOf, installHold } from './hold-setup.ts';
import { chosenSites, progress, requireChoice, requireReadableState, result, type NodeOptions } from './nodes.ts';
import { afterBeginning, handsOn, pursue, reportStop } from './pursue.ts';

export interface DrainOptions extends NodeOptions {
  keep: string[];
  gracePeriod?: number;
  deleteEmptydirData?: boolean;
  skipVolumeWait?: boolean;
  yes?: boolean;
}

function termsOf({ config, keep, force = false, gracePeriod = -1, ...options }: DrainOptions): Terms {
  const settings = settingsFrom(config);
  return {
    settings,
    keep: [...settings.drain.keep, ...keep],
    force,
    deleteEmptyDirData: options.deleteEmptydirData ?? false,
    // With no grace at all a pod vanishes from the API while it still runs, and the CNI would be next.
    gracePeriodSeconds: gracePeriod < 0 ? undefined : Math.max(gracePeriod, 1),
    skipVolumeWait: options.skipVolumeWait,
  };
}

/** A mistyped name would evict the very pod that was to stay. */
function requireKnown(keep: readonly string[], { daemonSets }: Site): void {
  const unknown = keep.find((id) => !daemonSets.some((daemonSet) => daemonSet.id === id));
  if (unknown !== undefined) throw new InputError(`there is no DaemonSet ${unknown} to keep.`);
}

function planFor(site: Site, terms: Terms): string[] {
  const { waves, staticPods, keptPods } = orderOf(site, terms);
  const steps = waves.map(({ name, pods }) => `evict ${name}: ${pods.map(podId).join(', ')}`);
  const holdAt = waves.findIndex(needsHold);
  steps.splice(holdAt < 0 ? waves.length : holdAt, 0, 'hold the node');
  return [
    site.node.name,
    ...['cordon, and opt out of scale-down', ...steps].map((step, at) => `  ${at + 1}. ${step}`),
    ...Object.entries({ static: staticPods, kept: keptPods }).flatMap(([why, pods]) =>
      pods.length > 0 ? `  stays (${why}): ${pods.join(', ')}` : [],
    ),
  ];
}

async function installIfAgreed(api: KubernetesApi, agreedBeforehand: boolean): Promise<boolean> {
  const confirmer = new Confirmer(agreedBeforehand);
  const question = `Install the admission policy ${HOLD}? It refuses to bind pods to a held node, and affects no other.`;
  if (!(await confirmer.agrees(question).finally(() => confirmer.close()))) return false;
  await installHold(api);
  progress(`Installed the admission policy ${HOLD}.`);
  return true;
}

async function drainOne(api: KubernetesApi, first: Site, terms: Terms, timeoutMs: number): Promise<boolean> {
  const { name } = first.node;
  const step = afterBeginning<Drained>(
    (site) => cordon(site, terms, handsOn(api)),
    async (site) =>
      stateOf(site.raw)?.phase === 'draining'
        ? stepDrain(site, terms, handsOn(api))
        : waitingFor([lasting(name, 'someone has undrained it')]),
  );
  const outcome = await pursue(api, first, timeoutMs, step);
  if (outcome.kind === 'drained') result(describeDrained(name, outcome));
  else reportStop(`${name} is not drained. Drain it again to go on, or undrain it.`, outcome);
  return outcome.kind === 'drained';
}

/** After a failure no further node is started: whatever stopped one would leave the next half drained too. */
async function drainInTurn(api: KubernetesApi, sites: Site[], terms: Terms, options: DrainOptions): Promise<number> {
  let status: number = exit.clean;
  await pLimit(options.parallel).map(sites, async (site) => {
    if (status !== exit.clean) {
      result(`${site.node.name} was not started.`);
      return;
    }
    let isDrained = false;
    try {
      isDrained = await drainOne(api, site, terms, options.timeout ?? 0);
    } finally {
      if (!isDrained) status = exit.unfinished;
    }
  });
  return status;
}

export async function drain(names: readonly string[], options: DrainOptions): Promise<number> {
  requireChoice(names, options);
  const asked = termsOf(options);
  const api = await connect(options);
  const sites = await chosenSites(api, names, options);
  for (const site of sites) {
    requireReadableState(site);
    requireKnown(options.keep, site);
  }

  const hold = await holdSetupOf(api, sites[0]?.node.name ?? '');
  const terms = { ...asked, mayLackHold: hold.kind === 'doubtful' };
  if (hold.kind === 'doubtful') progress(`Warning: the hold cannot be relied on, because ${hold.because}.`);
  for (const warning of new Set(sites.flatMap((site) => warningsFor(site, terms)))) progress(`Warning: ${warning}`);
  if (options.dryRun) {
    if (hold.kind === 'installable') result(`The admission policy ${HOLD} would be installed.`);
    for (const line of sites.flatMap((site) => planFor(site, terms))) result(line);
  }

  const losses = sites.flatMap((site) => lossesIn(orderOf(site, terms).waves, terms));
  for (const loss of losses) result(`Cannot evict ${describeObstacle(loss)}`);
  if (options.dryRun) return losses.length > 0 ? exit.unfinished : exit.clean;
  if (losses.length > 0 || (hold.kind === 'installable' && !(await installIfAgreed(api, options.yes === true)))) {
    result('Nothing was changed.');
    return exit.unfinished;
  }
  return drainInTurn(api, sites, terms, options);
}
