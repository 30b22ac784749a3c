import { hash } from 'node:crypto';
import { mkdir, readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { InputError, messageOf } from '../base/errors.ts';
import { describeDuration, HOUR_MS } from '../base/time.ts';
import { placementId } from '../coverage/fault.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { clusterUidOf } from '../kubernetes/cluster-uid.ts';
import { paths } from '../kubernetes/paths.ts';
import type { RawDaemonSet } from '../kubernetes/raw.ts';
import type { Journal } from '../remedies/journal.ts';
import { finishRecreating } from '../remedies/recreate-daemonset.ts';
import type { Operator } from './operator-ports.ts';
import type { FixResult } from './session.ts';

const UNFINISHED = '.unfinished.json';

export interface UnfinishedRecreation {
  daemonSet: RawDaemonSet;
  file: string;
  savedAt: number;
}

/** Plain manifests, so that kubectl can restore one too. They are kept after they are closed. */
export class FileJournal implements Journal {
  readonly #folder: string;
  readonly #open = new Map<string, RawDaemonSet>();

  /** `cluster` must differ between clusters, or a manifest would be restored into the wrong one. */
  constructor(cluster: string) {
    const state = process.env.XDG_STATE_HOME ?? join(homedir(), '.local', 'state');
    this.#folder = join(state, 'everynode', 'recreated-v1', hash('sha256', cluster).slice(0, 16));
  }

  /** The unfinished manifests that this run has saved or read, by file. In memory, since a signal handler cannot await. */
  get open(): ReadonlyMap<string, RawDaemonSet> {
    return this.#open;
  }

  async save(daemonSet: RawDaemonSet): Promise<void> {
    const draft = this.#fileOf(daemonSet, '.draft');
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify(daemonSet, null, 2), { mode: 0o600, flush: true });
    await rename(draft, this.#fileOf(daemonSet, UNFINISHED));
    this.#open.set(this.#fileOf(daemonSet, UNFINISHED), daemonSet);
  }

  async close(daemonSet: RawDaemonSet): Promise<void> {
    await rename(this.#fileOf(daemonSet, UNFINISHED), this.#fileOf(daemonSet, '.json'));
    this.#open.delete(this.#fileOf(daemonSet, UNFINISHED));
  }

  /** The manifests that were saved and never closed. */
  async unfinished(): Promise<UnfinishedRecreation[]> {
    const names = await readdir(this.#folder).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
      throw error;
    });
    return Promise.all(
      names.filter((name) => name.endsWith(UNFINISHED)).map((name) => this.#read(join(this.#folder, name))),
    );
  }

  async #read(file: string): Promise<UnfinishedRecreation> {
    try {
      const daemonSet = JSON.parse(await readFile(file, 'utf8')) as RawDaemonSet;
      this.#open.set(file, daemonSet);
      return { daemonSet, file, savedAt: (await stat(file)).mtimeMs };
    } catch (error) {
      throw new InputError(`cannot read the saved DaemonSet ${file}: ${messageOf(error)}`, { cause: error });
    }
  }

  #fileOf({ metadata }: RawDaemonSet, ending: string): string {
    return join(this.#folder, encodeURIComponent(metadata?.uid ?? '') + ending);
  }
}

/** After this long, the DaemonSet may be absent because somebody has uninstalled it. */
const CONFIRM_AFTER_MS = HOUR_MS;

export const journalOf = async (api: KubernetesApi): Promise<FileJournal> =>
  new FileJournal((await clusterUidOf(api)) ?? api.connection.server);

/** Creates each DaemonSet that an earlier run deleted and did not get to create. False if one is left unfinished. */
export async function finishEarlierRuns(
  api: KubernetesApi,
  journal: FileJournal,
  operator: Operator,
  dryRun: boolean,
): Promise<boolean> {
  let isComplete = true;
  for (const { daemonSet, file, savedAt } of await journal.unfinished()) {
    const { namespace = '', name = '' } = daemonSet.metadata ?? {};
    operator.tell(`An earlier run was cut short while recreating ${namespace}/${name}. Its manifest is ${file}`);

    const age = Date.now() - savedAt;
    const isInDoubt = age > CONFIRM_AFTER_MS && !(await api.find(paths.daemonSet({ namespace, name })));
    const question = `That was ${describeDuration(age)} ago. Create it now? If it is no longer wanted, delete that file.`;
    if (dryRun || (isInDoubt && !(await operator.agrees(question)))) {
      isComplete = false;
      continue;
    }
    await finishRecreating(api, journal, daemonSet);
    operator.tell(`${namespace}/${name} exists again.`);
  }
  return isComplete;
}

export const idOf = ({ metadata }: RawDaemonSet): string => `${metadata?.namespace ?? ''}/${metadata?.name ?? ''}`;

/** No finding of a DaemonSet is fixed while that DaemonSet is deleted and not yet created again. */
export const correctedForUnfinished = (results: readonly FixResult[], journal: FileJournal): FixResult[] =>
  results.map((result) => {
    const entry = [...journal.open].find(([, daemonSet]) => result.id.startsWith(placementId(idOf(daemonSet), '')));
    if (!entry) return result;
    return { ...result, verdict: 'not fixed', because: `the DaemonSet may be absent. Its manifest is ${entry[0]}` };
  });
