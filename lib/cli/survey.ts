import { setFlagsFromString } from 'node:v8';
import { InputError } from '../config/input-error.ts';
import { readSettingsFile } from '../config/settings-file.ts';
import { parseSettings, type Settings } from '../config/settings.ts';
import { Fleet } from '../coverage/fleet.ts';
import { judge, type Judgement } from '../coverage/judge.ts';
import { timestamp } from '../coverage/time.ts';
import { KubernetesApi } from '../kubernetes/api.ts';
import type { KubeconfigChoice } from '../kubernetes/kubeconfig.ts';
import { LiveCluster } from '../kubernetes/reader.ts';
import { isNarrowed, narrow, omissionsOf, type Reading, type Scope } from '../kubernetes/scope.ts';
import { explainMissingRights } from './failures.ts';
import type { SurveyOptions } from './options.ts';
import { withProgress } from './progress.ts';
import { confirmGaps } from './second-look.ts';

export { withClusterOptions, withSurveyOptions, type SurveyOptions } from './options.ts';

/** A judgement of a live cluster or a dump, without history. */
export interface Survey extends Judgement {
  now: number;
  settings: Settings;
  /** The context, or the files. */
  source: string;
  /** Plain sentences on what the input left out. */
  omissions: string[];
}

export const settingsFrom = (file: string | undefined): Settings =>
  parseSettings(file === undefined ? { version: 1, cluster: 'unnamed' } : readSettingsFile(file));

async function connectionTo(choice: KubeconfigChoice) {
  // Loaded late, because it takes longer than judging most dumps.
  const { kubeconfigConnection } = await import('../kubernetes/kubeconfig.ts');
  return kubeconfigConnection(choice);
}

export const connect = async (choice: KubeconfigChoice): Promise<KubernetesApi> =>
  new KubernetesApi(await connectionTo(choice));

/** Holds the pods of DaemonSets that were not asked about, without taking those DaemonSets for deleted. */
class NarrowedFleet extends Fleet {
  readonly #subjects: ReadonlySet<string>;

  constructor({ view, subjects }: Reading) {
    super(view);
    this.#subjects = subjects;
  }

  override daemonSetIds(): string[] {
    return [...this.#subjects].sort();
  }
}

function judgeSubjects(reading: Reading, scope: Scope, settings: Settings, now: number): Omit<Survey, 'source'> {
  const { view, subjects, omissions } = reading;
  // A mistyped name must not earn a clean bill of health.
  if (subjects.size === 0 && isNarrowed(scope)) {
    const where = scope.namespace === undefined ? '' : ` in the namespace ${scope.namespace}`;
    throw new InputError(`found no DaemonSet${where}${scope.selector?.length ? ' that matches the selector' : ''}.`);
  }
  const judgement = judge(view, settings, now);
  const isWhole = judgement.fleet.daemonSetIds().every((id) => subjects.has(id));
  return {
    ...judgement,
    fleet: isWhole ? judgement.fleet : new NarrowedFleet(reading),
    faults: judgement.faults.filter(({ daemonSetId }) => daemonSetId === undefined || subjects.has(daemonSetId)),
    now,
    settings,
    omissions,
  };
}

async function surveyLive(options: SurveyOptions, settings: Settings): Promise<Survey> {
  const connection = await connectionTo(options);
  const api = new KubernetesApi(connection);
  const { namespace, now = Date.now() } = options;
  const view = await withProgress((onProgress) => new LiveCluster(api, { namespace, onProgress }).readFleet());

  const reading = { ...narrow(view, options), omissions: omissionsOf(view, 'may not be listed with this login') };
  const result = { ...judgeSubjects(reading, options, settings, now), source: connection.context };
  await confirmGaps(result, new LiveCluster(api));
  return result;
}

async function surveyDump(paths: readonly string[], options: SurveyOptions, settings: Settings): Promise<Survey> {
  const { readDump } = await import('../kubernetes/dump/read-dump.ts');
  const dump = await withProgress((onProgress) => readDump(paths, { ...options, onProgress }));
  // By today's clock, whatever was under way when an old dump was taken would look overdue.
  const now = options.now ?? Math.min(Date.now(), dump.takenBy);
  if (options.now === undefined && now === dump.takenBy) {
    dump.omissions.push(
      `A dump does not record its time. This one was judged as of ${timestamp(now)}, going by its timestamps; --now sets another.`,
    );
  }
  return { ...judgeSubjects(dump, options, settings, now), source: dump.source };
}

export async function survey(options: SurveyOptions): Promise<Survey> {
  // Where memory is plentiful, V8 lets garbage grow to several times what a large read keeps.
  setFlagsFromString('--heap-growing-percent=30');
  const settings = settingsFrom(options.config);
  if (options.filename) return surveyDump(options.filename, options, settings);
  return surveyLive(options, settings).catch(explainMissingRights);
}
