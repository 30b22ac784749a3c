import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { InputError } from '../base/errors.ts';
import { pause, pollUntil } from '../base/retry.ts';
import { SECOND_MS } from '../base/time.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { hasStatus } from '../kubernetes/errors.ts';
import { lapsesAt, microTime, type Lease } from '../kubernetes/lease.ts';
import { OUR_LABELS } from '../kubernetes/manifest.ts';
import type { StageOptions } from './removal.ts';

// Not in our own namespace, which the first install creates and an uninstall deletes.
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
const NAME = 'everynode-install';
export const INSTALL_LEASE = `${LEASES}/${NAME}`;

const LEASE_MS = 30 * SECOND_MS;
const RENEW_EVERY_MS = 5 * SECOND_MS;
/** A write is abandoned this long before the lease ends, since two clients may read the server's clock differently. */
const MARGIN_MS = 5 * SECOND_MS;

/** Another install or uninstall has the cluster. */
export class LeaseHeld extends InputError {}

class InstallLease {
  readonly #api: KubernetesApi;
  readonly #holder: string;
  /** When the last renewal that succeeded was sent. By the wall clock, which also runs while the machine sleeps. */
  #renewedAt = 0;

  constructor(api: KubernetesApi, holder: string) {
    this.#api = api;
    this.#holder = holder;
  }

  /** Returns who has it instead, if it was not free. */
  async take(): Promise<string | undefined> {
    const api = this.#api;
    const live = await api.find<Lease>(INSTALL_LEASE);
    if (live && api.clock.now() < lapsesAt(live)) return live.spec?.holderIdentity ?? 'another run';
    const body = {
      metadata: { name: NAME, labels: OUR_LABELS, resourceVersion: live?.metadata.resourceVersion },
      spec: {
        holderIdentity: this.#holder,
        leaseDurationSeconds: LEASE_MS / SECOND_MS,
        renewTime: microTime(api.clock.now()),
      },
    };
    this.#renewedAt = Date.now();
    try {
      // Unlike a PUT, a PATCH cannot bring back a Lease that its holder has just deleted.
      await api.send(live ? { method: 'PATCH', path: INSTALL_LEASE, body } : { method: 'POST', path: LEASES, body });
      return undefined;
    } catch (error) {
      if (hasStatus(error, 409) || (live && hasStatus(error, 404))) return this.take();
      throw error;
    }
  }

  /** It succeeds after a lapse too, as long as nobody has taken the lease since. */
  async renew(): Promise<void> {
    const sentAt = Date.now();
    const body = [
      { op: 'test', path: '/spec/holderIdentity', value: this.#holder },
      { op: 'replace', path: '/spec/renewTime', value: microTime(this.#api.clock.now()) },
    ];
    try {
      await this.#api.send({ method: 'PATCH', path: INSTALL_LEASE, contentType: 'application/json-patch+json', body });
    } catch (error) {
      if (!hasStatus(error, 404, 422)) throw error;
      throw new LeaseHeld('this run lost its lease, and stopped. Another install or uninstall may have taken over.', {
        cause: error,
      });
    }
    this.#renewedAt = sentAt;
  }

  /** Keeps a run that was suspended from writing after another has taken over. */
  readonly permit = async (): Promise<AbortSignal> => {
    if (Date.now() - this.#renewedAt > 2 * RENEW_EVERY_MS) await this.renew();
    return AbortSignal.timeout(Math.max(0, this.#renewedAt + LEASE_MS - MARGIN_MS - Date.now()));
  };

  async release(): Promise<void> {
    const live = await this.#api.find<Lease>(INSTALL_LEASE);
    if (live?.spec?.holderIdentity !== this.#holder) return;
    const { uid, resourceVersion } = live.metadata;
    await this.#api.send({ method: 'DELETE', path: INSTALL_LEASE, body: { preconditions: { uid, resourceVersion } } });
  }
}

async function acquire(lease: InstallLease, { stageTimeoutMs, progress }: StageOptions): Promise<void> {
  let other: string | undefined;
  await pollUntil(stageTimeoutMs, async () => {
    const before = other;
    other = await lease.take();
    if (other !== undefined && other !== before) {
      progress(`Waiting for ${other}. If that was killed, its lease ends within ${LEASE_MS / SECOND_MS} seconds.`);
    }
    return other === undefined;
  });
  if (other !== undefined) throw new LeaseHeld(`${other} is under way. Try again once it has ended.`);
}

/**
 * Runs `work` while no other install or uninstall runs on the cluster. Otherwise one could delete the policies that
 * another has just applied, before that one grants the rights that they confine. `work` must write only through the
 * client that it is given.
 */
export async function exclusively<Result>(
  api: KubernetesApi,
  what: 'install' | 'uninstall',
  options: StageOptions,
  work: (api: KubernetesApi) => Promise<Result>,
): Promise<Result> {
  const actor = options.actor ?? `process ${process.pid} on ${hostname()}`;
  const lease = new InstallLease(api, `the ${what} by ${actor} (${randomUUID().slice(0, 8)})`);
  await acquire(lease, options);

  const ended = new AbortController();
  const renewing = (async () => {
    // A renewal that fails is tried again by the next write, which reports it.
    while (await pause(RENEW_EVERY_MS, ended.signal)) await lease.renew().catch(() => undefined);
  })();
  try {
    return await work(api.withPermit(lease.permit));
  } finally {
    ended.abort();
    await renewing;
    // A lease that cannot be deleted lapses, and that must not hide the outcome of the work.
    await lease.release().catch(() => undefined);
  }
}
