import { isDeepStrictEqual } from 'node:util';
import { LIFTER, NAMESPACE } from '../base/names.ts';
import { shellCommand } from '../base/shell.ts';
import { countOf, someOf } from '../base/wording.ts';
import { isSettling } from '../coverage/fault.ts';
import { Fleet } from '../coverage/fleet.ts';
import { graceOf } from '../coverage/rule.ts';
import { notAwaited } from '../coverage/rules/not-awaited.ts';
import { startup } from '../coverage/rules/startup.ts';
import { namedIn, type LiftingSettings, type StartupContext } from '../coverage/startup.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { LiveCluster } from '../kubernetes/reader.ts';
import { describeUnmatched, unmatchedDaemonSets } from '../safety/unmatched-names.ts';
import { findLifter, signsOfTaint, type InstalledLifter } from '../startup/installed.ts';
import { parsePodSettings, podSettingsOf } from '../startup/pod-settings.ts';
import { fail, note, pass, runCheck, unknown, worstOf, type CheckResult, type DoctorCheck } from './check.ts';
import { kubectl, type DoctorContext } from './context.ts';

function checkDeployment(context: DoctorContext, settings: LiftingSettings, lifter?: InstalledLifter): CheckResult {
  const apply = { advice: 'Apply the manifests of these settings, or without a stack those of manifests --startup.' };
  if (!lifter) return fail(`The cluster has no lifter, so nothing lifts ${settings.startup.taint}.`, apply);
  if (!isDeepStrictEqual(lifter.settings, parsePodSettings(podSettingsOf(settings))))
    return fail('The lifter runs with other settings.', apply);

  const { available, replicas } = lifter;
  const state = `${available} of the lifter's ${countOf(replicas, 'pod')} are ready.`;
  const mend = { advice: 'See why.', command: kubectl(context, '-n', NAMESPACE, 'describe', `deployment/${LIFTER}`) };
  if (available === 0) return fail(state, mend);
  return available < replicas ? note(state, mend) : pass(state);
}

/** A pod that is ready may still be refused its edits, and only the nodes show that. */
function checkNodes(context: DoctorContext, judging: StartupContext): CheckResult[] {
  const left = judging.fleet.view.nodes.filter((node) => {
    const diagnosis = startup.judge(node, judging);
    const graceMs = diagnosis?.graceMs ?? graceOf(startup, judging.settings);
    return diagnosis?.cause === 'lifter-down' && !isSettling({ since: diagnosis.since, graceMs }, judging.now);
  });
  const mend = { advice: 'Read its log.', command: kubectl(context, '-n', NAMESPACE, 'logs', `deployment/${LIFTER}`) };
  return left.length > 0 ? [fail(`The lifter did not open ${someOf(left.map(({ name }) => name))}.`, mend)] : [];
}

function checkDaemonSets(judging: StartupContext): CheckResult[] {
  const { daemonSets } = judging.fleet.view;
  const known = daemonSets.map(({ id }) => id);
  const unmatched = unmatchedDaemonSets('startup', namedIn(judging.settings.startup), known).map((each) =>
    fail(`${describeUnmatched(each)}.`, { advice: 'Install it or put the name right. New nodes wait for it in vain.' }),
  );
  const intolerant = daemonSets.flatMap((daemonSet) => {
    const { summary = '', nextStep } = notAwaited.judge({ daemonSet, placements: [] }, judging) ?? {};
    return nextStep ? fail(summary, { ...nextStep, command: nextStep.command && shellCommand(nextStep.command) }) : [];
  });
  return [...unmatched, ...intolerant];
}

async function checkLifter(context: DoctorContext, api: KubernetesApi, settings: LiftingSettings) {
  const [lifter, view, { signs }] = await Promise.all([
    findLifter(api),
    new LiveCluster(api).readFleet(),
    signsOfTaint(api, settings),
  ]);
  const judging = { fleet: new Fleet(view), settings, now: api.clock.now() };
  const unused = note(`No node is known to have come with ${settings.startup.taint} in the last hour.`, {
    advice: "See that each pool's configuration has it, as docs/startup.md shows.",
  });
  return worstOf([
    checkDeployment(context, settings, lifter),
    ...checkNodes(context, judging),
    ...checkDaemonSets(judging),
    ...(signs.length > 0 ? [] : [unused]),
  ]);
}

/** It needs no AWS, and covers a lifter that was installed by itself too. */
export async function lifterChecks(context: DoctorContext, api: KubernetesApi | undefined): Promise<DoctorCheck[]> {
  const { startup: section } = context.settings;
  const settings = section
    ? { ...context.settings, startup: section }
    : api && (await findLifter(api).catch(() => undefined))?.settings;
  if (!settings) return [];
  const run = () => (api ? checkLifter(context, api, settings) : unknown('This needs access to the cluster.'));
  return [await runCheck('lifter', run)];
}
