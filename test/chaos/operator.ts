import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject as Json } from '../builders/parts.ts';
import { eventually, type Lab } from '../lab/index.ts';
import { buttonsOf, clickOn } from '../lab/slack/index.ts';
import type { Rig } from './rig.ts';
import type { Staged } from './staging.ts';

const POLL_MS = 500;
const SLACK_PATIENCE = { timeoutMs: 8000 };

async function approveInSlack({ slack, sendClick }: Lab, id: string): Promise<void> {
  const findButton = () =>
    slack.messages.flatMap((message) => buttonsOf(message, 'Approve')).find(({ value }) => value.endsWith(` ${id}`));
  const button = await eventually(`Slack shows the request ${id}`, findButton, SLACK_PATIENCE);
  const status = await sendClick(clickOn(button, { responseUrl: `${slack.origin}/actions/${id}` }));
  if (status !== 200) throw new Error(`the click was answered with ${status}`);
}

const approveAsTheCliDoes = (lab: Lab, id: string): Promise<unknown> =>
  lab.queue('decisions').send({ version: 1, cluster: lab.settings.cluster, id, state: 'approved', sentAt: Date.now() });

/** Plays a person who approves every request about these nodes, and undrains each that is empty, until aborted. */
export async function operate({ lab, events }: Rig, byNode: ReadonlyMap<string, Staged>, signal: AbortSignal) {
  const answered = new Set<string>();

  async function answer(type: string, detail: Json, fault: Staged) {
    if (type === 'Drain Finished') await fault.undrain?.();
    if (type !== 'Attempt Proposed' && type !== 'Drain Proposed') return;
    const { id } = (detail.attempt ?? detail).approval;
    await fault.beforeApproval?.();
    await approveInSlack(lab, id).catch(() => signal.aborted || approveAsTheCliDoes(lab, id));
  }

  for (; !signal.aborted; await sleep(POLL_MS)) {
    for (const { 'detail-type': type, detail } of events) {
      const fault = byNode.get(detail.finding?.node ?? detail.node);
      if (!fault || answered.has(detail.eventId)) continue;
      answered.add(detail.eventId);
      // An answer that fails is given again at the next poll.
      answer(type, detail, fault).catch(() => answered.delete(detail.eventId));
    }
  }
}
