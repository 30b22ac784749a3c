import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { InputError, messageOf } from '../../base/errors.ts';
import { MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import { hasStatus } from '../../kubernetes/errors.ts';
import { microTime, type Lease } from '../../kubernetes/lease.ts';
import {
  leaseNameFor,
  metadataFor,
  RUN_LEASES,
  RUN_RIGHTS,
  type EvictedWorkloads,
  type RunRecord,
} from '../exec-record.ts';
import { againOnConflict } from '../node-edits.ts';
import { repeat, reportStop, stoppedBy, type Run, type Stopped } from './run-steps.ts';

const LEASE_MS = MINUTE_MS;
const RENEWAL_MS = LEASE_MS / 4;

export const LEASE_LOST = 'another drain --exec has taken the run over, or its Lease was deleted';

/** Without its record, a rerun could not tell the run's nodes from their replacements. */
export function explainRefusal(error: unknown): never {
  if (!hasStatus(error, 403)) throw error;
  throw new InputError(`drain --exec needs ${RUN_RIGHTS}, to keep its record: ${error.explanation}`, { cause: error });
}

/** One process's hold on the Lease of a run, and its writes to the record there. */
export class ExecLease {
  readonly holder = randomUUID();
  readonly name: string;
  /** By the Node's UID. Each renewal saves it. */
  readonly evicted: Map<string, EvictedWorkloads>;
  readonly #record: RunRecord;
  readonly #path: string;
  readonly #run: Run;
  readonly #oneAtATime = pLimit(1);
  #isLost = false;

  constructor(record: RunRecord, run: Run) {
    this.name = leaseNameFor(record.choice);
    this.evicted = new Map(record.evicted.map((each) => [each.uid, each]));
    this.#record = { ...record };
    this.#path = `${RUN_LEASES}/${this.name}`;
    this.#run = run;
  }

  get isLost(): boolean {
    return this.#isLost;
  }

  /** Takes the Lease if it is still as planned, renews it while the work lasts, and then gives it up. */
  async during(planned: Lease | undefined, work: () => Promise<boolean>): Promise<boolean> {
    if (!(await this.#persist(() => this.#take(planned)).catch(explainRefusal))) return false;
    const ended = new AbortController();
    const renewals = this.#keepRenewing(ended.signal);
    try {
      return await work();
    } finally {
      ended.abort();
      await renewals;
      // A lease that cannot be given up ends by itself.
      await this.#write(null).catch(() => undefined);
    }
  }

  /** False if the Lease is no longer this holder's. */
  renew(): Promise<boolean> {
    return this.#write(this.holder);
  }

  recordDone(shortIds: string[]): Promise<boolean> {
    this.#record.done = shortIds;
    return this.#persist(() => this.renew());
  }

  remove(): Promise<boolean> {
    return this.#persist(() =>
      this.#oneAtATime(async () => {
        const live = await this.#run.api.find<Lease>(this.#path);
        // The answer to this very write may have been lost.
        if (!this.#isOurs(live)) return live === undefined;
        const { uid, resourceVersion } = live.metadata;
        const body = { preconditions: { uid, resourceVersion } };
        await this.#run.api.send({ method: 'DELETE', path: this.#path, body });
        return true;
      }),
    );
  }

  #isOurs(lease: Lease | undefined): lease is Lease & { spec: { holderIdentity: string } } {
    return lease?.spec?.holderIdentity === this.holder;
  }

  async #take(planned: Lease | undefined): Promise<boolean> {
    const live = await this.#run.api.find<Lease>(this.#path);
    if (this.#isOurs(live)) return true;
    if (live?.metadata.resourceVersion !== planned?.metadata.resourceVersion)
      throw new InputError('another drain --exec has just started on these nodes. Wait until it has ended.');
    await this.#send(live, this.holder);
    return true;
  }

  /** Repeats a write through conflicts and outages. */
  async #persist(write: () => Promise<boolean>): Promise<boolean> {
    const outcome = await repeat<{ kind: 'done' } | Stopped>("the run's record", this.#run, async () =>
      (await write()) ? { kind: 'done' } : stoppedBy(this.name, LEASE_LOST),
    );
    if (outcome.kind === 'stopped') reportStop("The run's record could not be written.", outcome, this.#run);
    return outcome.kind === 'done';
  }

  /** A run that cannot renew goes on with the node in hand. Each of its writes first checks that the node is its own. */
  async #keepRenewing(ended: AbortSignal): Promise<void> {
    for (let isFailing = false; ;) {
      await this.#run.host.sleep(RENEWAL_MS, ended);
      if (ended.aborted) return;
      try {
        await this.renew();
        isFailing = false;
      } catch (error) {
        if (!isFailing) this.#run.report.progress(`Warning: the run's lease could not be renewed: ${messageOf(error)}`);
        isFailing = true;
      }
    }
  }

  #write(holderIdentity: string | null): Promise<boolean> {
    return this.#oneAtATime(() =>
      againOnConflict(async () => {
        const live = await this.#run.api.find<Lease>(this.#path);
        this.#isLost = !this.#isOurs(live);
        if (!this.#isLost) await this.#send(live, holderIdentity);
        return !this.#isLost;
      }),
    );
  }

  async #send(live: Lease | undefined, holderIdentity: string | null): Promise<void> {
    const { api } = this.#run;
    const metadata = metadataFor({ ...this.#record, evicted: [...this.evicted.values()] });
    const body = {
      metadata: { ...metadata, resourceVersion: live?.metadata.resourceVersion },
      spec: { holderIdentity, leaseDurationSeconds: LEASE_MS / SECOND_MS, renewTime: microTime(api.clock.now()) },
    };
    await api.send(live ? { method: 'PATCH', path: this.#path, body } : { method: 'POST', path: RUN_LEASES, body });
  }
}
