import { setTimeout as sleep } from 'node:timers/promises';
import { decideAndQueue } from '../../lib/pipeline/decisions.ts';
import { recordsOf } from '../e2e/records.ts';
import type { KubeObject as Json } from '../lab/index.ts';
import type { Staged } from './faults.ts';
import type { Rig } from './rig.ts';

const POLL_MS = 500;

/** Plays a person who approves whatever the bus asks about these faults, by finding, until the signal aborts. */
export async function approveEverything(
  { lab, events }: Rig,
  faults: ReadonlyMap<string, Staged>,
  signal: AbortSignal,
) {
  const jobs = { send: async ([{ message }]: Json[]) => lab.queue('jobs').send(message) };
  const deployment = { cluster: lab.settings.cluster, table: recordsOf(lab).table, jobs };
  const answers = new Map<string, Promise<unknown>>();

  async function approve(id: string, fault: Staged) {
    await fault.beforeApproval?.();
    await decideAndQueue({ id, state: 'approved', by: 'chaos', now: Date.now() }, deployment);
  }

  for (; !signal.aborted; await sleep(POLL_MS)) {
    for (const { 'detail-type': type, detail } of events) {
      const fault = type === 'Attempt Proposed' && faults.get(detail.finding.id);
      if (!fault || answers.has(detail.attempt.approval.id)) continue;
      const { id } = detail.attempt.approval;
      // An answer that fails is given again at the next poll.
      answers.set(
        id,
        approve(id, fault).catch(() => answers.delete(id)),
      );
    }
  }
}
