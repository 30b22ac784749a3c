import { existsSync } from 'node:fs';
import { InputError } from '../base/errors.ts';
import { SETTINGS_FILE } from '../base/names.ts';
import { describeDuration, SECOND_MS, timestamp } from '../base/time.ts';
import { isSettling } from '../coverage/fault.ts';
import { judge, type Judgement } from '../coverage/judge.ts';
import type { ClusterView } from '../coverage/model.ts';
import type { Memory } from '../coverage/rule.ts';
import { unseenGapsIn } from '../coverage/warnings.ts';
import { ServerClock } from '../kubernetes/clock.ts';
import { clusterFlagsOf, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import { clientOf, connectionTo } from '../kubernetes/connect.ts';
import { explainMissingRights } from '../kubernetes/failures.ts';
import type { KubeconfigChoice } from '../kubernetes/kubeconfig.ts';
import { LiveCluster } from '../kubernetes/reader.ts';
import { isNarrowed, narrow, omissionsOf, type Scope, type ScopedView } from '../kubernetes/scope.ts';
import { settingsFrom } from '../pipeline/settings.ts';
import { unmatchedInSettings, warningOf } from '../safety/unmatched-names.ts';
import type { Settings } from '../settings/settings.ts';
import { confirmGaps } from './second-look.ts';

export interface ScanOptions extends KubeconfigChoice, Scope {
  filename?: readonly string[];
  now?: number;
  config?: string;
}

/** Runs a long read, and is told how many objects have arrived so far. */
export type TrackProgress = <Result>(
  read: (onProgress: (objects: number) => void) => Promise<Result>,
) => Promise<Result>;

export const untracked: TrackProgress = (read) => read(() => undefined);

/** A judgement of a live cluster or a dump, without history. */
export interface ScanResult extends Judgement {
  now: number;
  settings: Settings;
  /** The context, or the files. */
  source: string;
  target: CommandTarget;
  /** Plain sentences on what the input left out. */
  omissions: string[];
}

export const targetOf = (
  { filename, now, namespace, config }: ScanOptions,
  pinned?: KubeconfigChoice,
): CommandTarget => ({
  ...{ filename, now, namespace, config },
  noConfig: config === undefined && existsSync(SETTINGS_FILE),
  ...pinned,
});

/** Warns of names in the settings that match no DaemonSet, but only in the namespaces that were read. */
function nameWarnings({ view, knownDaemonSets }: ScopedView, { namespace }: Scope, settings: Settings): string[] {
  const namespaces = namespace === undefined ? view.onlyNamespaces : [namespace];
  return unmatchedInSettings(settings, knownDaemonSets)
    .filter(({ name }) => namespaces?.some((each) => name.startsWith(`${each}/`)) ?? true)
    .map(warningOf);
}

function judgeSubjects(
  scoped: ScopedView,
  scope: Scope,
  settings: Settings,
  now: number,
  memory?: Memory,
): Omit<ScanResult, 'source' | 'target'> {
  const { view } = scoped;
  const judgement = judge(view, settings, now, memory);
  // A mistyped name must not be reported as "No findings".
  if (
    view.onlyDaemonSets.length === 0 &&
    isNarrowed(scope) &&
    !judgement.faults.some(({ rule }) => rule === 'absent')
  ) {
    const where = scope.namespace === undefined ? '' : ` in the namespace ${scope.namespace}`;
    throw new InputError(`found no DaemonSet${where}${scope.selector?.length ? ' that matches the selector' : ''}.`);
  }
  const warnings = [...judgement.warnings, ...nameWarnings(scoped, scope, settings)];
  const omissions = [...scoped.omissions, ...unseenGapsIn({ fleet: judgement.fleet, settings, now })];
  return { ...judgement, warnings, now, settings, omissions };
}

export function judgeLive(
  view: ClusterView,
  scope: Scope,
  settings: Settings,
  now: number,
  memory?: Memory,
): Omit<ScanResult, 'source' | 'target'> {
  const scoped = { ...narrow(view, scope), omissions: omissionsOf(view, 'may not be listed with this login') };
  return judgeSubjects(scoped, scope, settings, now, memory);
}

const NOTABLE_OFFSET_MS = 30 * SECOND_MS;

export function clockWarnings({ offsetMs }: ServerClock): string[] {
  if (Math.abs(offsetMs) < NOTABLE_OFFSET_MS) return [];
  const offset = `${describeDuration(Math.abs(offsetMs))} ${offsetMs < 0 ? 'ahead of' : 'behind'}`;
  return [`This machine's clock is about ${offset} the API server's, whose time was used.`];
}

export async function scanLive(options: ScanOptions, settings: Settings, track = untracked): Promise<ScanResult> {
  const connection = await connectionTo(options);
  const api = clientOf(connection);
  const { namespace } = options;
  const startedAt = Date.now();
  const view = await track((onProgress) => new LiveCluster(api, { namespace, onProgress }).readFleet());
  const now = options.now ?? startedAt + api.clock.offsetMs;

  const target = targetOf(options, connection.pinned);
  const result = { ...judgeLive(view, options, settings, now), source: connection.context, target };
  if (options.now === undefined) result.warnings.push(...clockWarnings(api.clock));
  await confirmGaps(result, new LiveCluster(api));
  return result;
}

async function scanDump(
  paths: readonly string[],
  options: ScanOptions,
  settings: Settings,
  track: TrackProgress,
): Promise<ScanResult> {
  const { readDump } = await import('../dumps/read-dump.ts');
  const dump = await track((onProgress) => readDump(paths, { ...options, onProgress }));
  // By today's clock, whatever was under way when an old dump was taken would look overdue.
  const now = options.now ?? Math.min(Date.now(), dump.takenBy);
  const result = { ...judgeSubjects(dump, options, settings, now), source: dump.source, target: targetOf(options) };
  result.warnings.push(...dump.warnings);
  if (options.now === undefined && result.faults.some((fault) => isSettling(fault, dump.takenAfter))) {
    result.omissions.push(
      `The time of the dump, which decides here what is still settling. It is after ${timestamp(dump.takenAfter)}, and was taken to be ${timestamp(now)}; --now sets it.`,
    );
  }
  return result;
}

export async function runScan(options: ScanOptions, track = untracked): Promise<ScanResult> {
  const settings = settingsFrom(options.config);
  if (options.filename) return scanDump(options.filename, options, settings, track);
  return scanLive(options, settings, track).catch((error: unknown) =>
    explainMissingRights(error, clusterFlagsOf(options)),
  );
}
