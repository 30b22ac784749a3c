import { InputError } from '../base/errors.ts';
import { SETTINGS_FILE } from '../base/names.ts';
import { clusterFlagsOf } from '../kubernetes/cluster-flags.ts';
import { connectionTo } from '../kubernetes/connect.ts';
import { explainMissingRights } from '../kubernetes/failures.ts';
import type { KubeconfigConnection } from '../kubernetes/kubeconfig.ts';
import { contextNames, requireUnshadowed } from '../kubernetes/login/files.ts';
import { settingsFrom } from '../pipeline/settings.ts';
import { isClean, reportOf, type Report } from '../scan/report.ts';
import { scanLive, type ScanOptions, type ScanResult } from '../scan/scan.ts';
import { namesakeError, ownershipOf } from '../scan/whose-settings.ts';
import type { Settings } from '../settings/settings.ts';
import { sideBySide, withDeadline, type ClusterAnswer, type ClusterOutcome, type Member } from './side-by-side.ts';

export interface ContextsOptions {
  allContexts?: boolean;
  /** The values of --contexts, each of which may name several. */
  contexts?: string[];
  /** Each is CONTEXT=FILE. */
  configFor?: string[];
  /** Those of the current folder, for the contexts that lead to their cluster and have no file of their own. */
  found?: { settings: Settings; onUse: (context: string) => void };
}

export interface ScannedContext extends Member {
  /** The options for a scan of this context alone. */
  options: ScanOptions;
  settings: Settings;
}

function namesFrom({ contexts, kubeconfig }: ContextsOptions & ScanOptions): string[] {
  const known = contextNames(kubeconfig);
  // A context's own name may hold a comma.
  const split = (list: string) => (known.includes(list) ? [list] : list.split(',').map((name) => name.trim()));
  const names = [...new Set(contexts?.flatMap(split) ?? known)];
  if (names.length === 0) throw new InputError('the kubeconfig has no contexts.');
  // Most likely a shell variable that is not set, whose cluster would be left out unnoticed.
  if (names.includes('')) throw new InputError('--contexts has an empty name. Write it as --contexts a,b');
  return names;
}

function settingsFilesOf(pairs: readonly string[], names: readonly string[]): Map<string, string> {
  const files = new Map<string, string>();
  // A context's own name may hold an equals sign.
  const longestFirst = names.toSorted((a, b) => b.length - a.length);
  for (const pair of pairs) {
    const name = longestFirst.find((each) => pair.startsWith(`${each}=`));
    if (name === undefined) {
      throw new InputError(`--config-for ${pair} is not CONTEXT=FILE for any of these contexts: ${names.join(', ')}.`);
    }
    if (files.has(name)) throw new InputError(`--config-for names the context ${name} twice.`);
    files.set(name, pair.slice(name.length + 1));
  }
  return files;
}

/** Reads every settings file, so that a bad one is refused before any cluster is asked. */
export function contextsFrom(options: ContextsOptions & ScanOptions): ScannedContext[] {
  if (options.config !== undefined) {
    throw new InputError(
      `a settings file is for one cluster, and what it requires would be reported missing in the others. Say whose it is: --config-for CONTEXT=${options.config}`,
    );
  }
  const names = namesFrom(options);
  const files = settingsFilesOf(options.configFor ?? [], names);
  return names.map((context) => {
    const own = { ...options, context, config: files.get(context) };
    return {
      label: context,
      identity: { context },
      flags: clusterFlagsOf(own),
      options: own,
      settings: settingsFrom(own.config),
    };
  });
}

/** Few, because a cluster's nodes and pods are in memory while it is read. */
const AT_ONCE = 4;

/** Picks what to keep of a scan, so that the cluster's objects can be freed. */
type Keep<Result> = (report: Report, scan: ScanResult, options: ScanOptions) => Result;

async function settingsOf(
  { label, options, settings }: ScannedContext,
  connection: KubeconfigConnection,
  found: ContextsOptions['found'],
): Promise<Settings> {
  if (!found || options.config !== undefined) return settings;
  const ownership = await ownershipOf(found.settings, connection);
  if (ownership === 'namesake') throw namesakeError(found.settings, connection);
  if (ownership !== 'own') return settings;
  found.onUse(label);
  return found.settings;
}

async function scanContext<Result>(
  context: ScannedContext,
  { timeout, found }: ContextsOptions & { timeout: number },
  keep: Keep<Result>,
): Promise<ClusterAnswer<Result>> {
  const { label, options, flags } = context;
  requireUnshadowed(options.kubeconfig, label);
  // No progress is shown: several counts cannot share a line, and one would overwrite another cluster's login prompt.
  const scan = await withDeadline(timeout, async (limits) => {
    const connection = await connectionTo({ ...options, ...limits });
    const settings = await settingsOf(context, connection, found);
    const config = settings === found?.settings ? SETTINGS_FILE : options.config;
    return scanLive({ ...options, connection, config }, settings);
  }).catch((error: unknown) => explainMissingRights(error, flags));
  const report = reportOf(scan);
  return { isClean: isClean(report), result: keep(report, scan, options) };
}

export const scanEachContext = <Result>(
  options: ContextsOptions & ScanOptions & { timeout: number },
  keep: Keep<Result>,
): Promise<ClusterOutcome<Result>[]> =>
  sideBySide(contextsFrom(options), AT_ONCE, (context) => scanContext(context, options, keep));
