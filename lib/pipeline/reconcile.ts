import pLimit from 'p-limit';
import { serviceKeeper } from '../availability/keep.ts';
import type { HintedChange } from '../availability/moments.ts';
import type { Period } from '../availability/read.ts';
import { SECOND_MS } from '../base/time.ts';
import type { Judgement } from '../coverage/judge.ts';
import type { Memory } from '../coverage/rule.ts';
import type { Finding } from '../findings/finding.ts';
import { findingFormat, findingKey, isActive } from '../findings/record.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { Collection } from '../store/collection.ts';
import { queueExposureChecks } from './exposure-checks.ts';
import { queueFollowUps, queueSweeps, queueUncordons, type Reconciled } from './follow-ups.ts';
import { Heartbeats } from './heartbeats.ts';
import { findingKeeper } from './keep-findings.ts';
import { firstStartsDue, queueRolloutChecks, suspicionsDue } from './rollout-checks.ts';
import { queueWorkloadChecks } from './workload-checks.ts';

const CONCURRENT_WRITES = 25;

// The table takes only so many writes a second. What does not fit in these times is left to a further sweep.
const STORE_FOR_MS = 20 * SECOND_MS;
const ANNOUNCE_FOR_MS = 10 * SECOND_MS;

interface SweepOptions {
  memory: Memory;
  forwarderOutages: readonly Period[];
  /** Whether an older observation may yet write to this finding. */
  isContested: (id: string) => boolean;
}

/** Brings the stored findings and gaps into line with a judgement, which bears the time of its view's first read. */
export async function reconcile(
  judgement: Judgement,
  pipeline: Pipeline,
  sweep?: SweepOptions,
  changes: readonly HintedChange[] = [],
): Promise<{ open: Finding[]; isFinished: boolean }> {
  const { settings, table, announcer, now } = pipeline;
  const { fleet, now: observedAt } = judgement;
  const observed = { ...sweep, now: observedAt, readAt: now(), changes };
  const [findings, service] = await Promise.all([
    findingKeeper(judgement, pipeline),
    new Heartbeats(table).last('sweep').then((sweptAt) => serviceKeeper(judgement, { ...observed, sweptAt }, pipeline)),
  ]);
  const timeFor = (ms: number) => {
    const deadline = now() + ms;
    return () => !sweep || now() < deadline;
  };

  const reconciled: Reconciled[] = [];
  const mayStore = timeFor(STORE_FOR_MS);
  async function store(id: string): Promise<boolean> {
    if (!mayStore()) return false;
    const isContested = sweep?.isContested(id) ?? true;
    const finding = await findings.keep(id, isContested);
    if (finding) reconciled.push(finding);
    return true;
  }
  // Those that have waited longest come first, or findings that change at every sweep could use up all of its time.
  const ids = [...findings.ids].sort((a, b) => findings.lastWrittenAt(a) - findings.lastWrittenAt(b));
  const limit = pLimit(CONCURRENT_WRITES);
  const results = await Promise.allSettled([...ids.map((id) => limit(store, id)), service.keep(mayStore)]);
  const isStored = results.every((result) => result.status === 'fulfilled' && result.value);

  // What was stored is followed up even if something else failed: a retry would find it unchanged, and queue nothing.
  await queueFollowUps(reconciled, fleet, pipeline);
  // A finding that was left out may be the one that holds a cordon.
  if (isStored) await queueUncordons(reconciled, fleet, pipeline);
  await queueSweeps(reconciled, findings, fleet, pipeline);
  const rolloutsDue = sweep
    ? firstStartsDue({ fleet, settings, now: observedAt, memory: sweep.memory })
    : suspicionsDue(reconciled, fleet, observedAt);
  await queueRolloutChecks([...rolloutsDue, ...findings.badRevisionsDue], pipeline);
  await queueWorkloadChecks(changes, fleet, pipeline);
  if (sweep && isStored) await queueExposureChecks(service.proneToExposure(), fleet, observedAt, pipeline);
  const isAnnounced = await announcer.flush(
    new Collection(table, findingFormat),
    reconciled.map(({ after }) => after),
    ({ id }) => findingKey(id),
    timeFor(ANNOUNCE_FOR_MS),
  );
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
  if (isStored) await service.takeCensus();
  const open = reconciled.flatMap(({ after }) => (isActive(after) ? after.finding : []));
  return { open, isFinished: isStored && isAnnounced };
}
