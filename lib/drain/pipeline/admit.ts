import { judge } from '../../coverage/judge.ts';
import { marks } from '../../coverage/marks.ts';
import type { Node } from '../../coverage/model.ts';
import { describeDuration, timestamp } from '../../coverage/time.ts';
import { Approvals, whyClosed, type Approval } from '../../remedies/path/approvals.ts';
import { differences } from '../../remedies/path/proposal.ts';
import { pipelineMayDrain } from '../access.ts';
import { warningsFor } from '../costs.ts';
import { editNode } from '../node-edits.ts';
import { orderOf } from '../order.ts';
import type { Site } from '../site.ts';
import { isRequested } from '../state.ts';
import { describeObstacle, type Terms } from '../terms.ts';
import { objectionsToStart, reserve } from './guards.ts';
import {
  blocked,
  cancelled,
  entering,
  handsOf,
  termsOf,
  type Move,
  type Obstacles,
  type Ports,
  type Scene,
} from './move.ts';
import { drainSubject } from './record.ts';

// From a request to the intent to drain. Nothing here disrupts anything.

export const targetOf = (node: Node | undefined): Record<string, string> => ({
  node: node?.uid ?? '',
  machine: node?.providerId ?? '',
  boot: node?.bootId ?? '',
});

/** It names all that the settings allow, so that an approval does not survive a deploy that allows more. */
function changeOf(node: string, { keep, force, deleteEmptyDirData }: Terms): string {
  return [
    `drain ${node}, daemon pods included, and hold it empty`,
    keep.length > 0 && `keep ${keep.join(' and ')}`,
    force && 'evict pods that no controller would replace',
    deleteEmptyDirData && 'delete emptyDir data',
  ]
    .filter(Boolean)
    .join('; ');
}

function riskOf(site: Site, terms: Terms): string {
  const waves = orderOf(site, terms).waves.map(({ name, pods }) => `${name} (${pods.length})`);
  const evictions = waves.length > 0 ? `It evicts, in turn: ${waves.join(', ')}.` : 'There is no pod to evict now.';
  return [evictions, ...warningsFor(site, terms)].join(' ');
}

/** The annotation goes with the request, or it would be taken for a new one. */
export async function turnDown({ drain, site: { raw } }: Scene, because: string, ports: Ports): Promise<Move> {
  if (isRequested(raw) && pipelineMayDrain(ports.settings)) {
    await editNode(await handsOf(ports).acting(), raw, { annotations: { [marks.drain]: null } });
  }
  return cancelled(drain, because, ports);
}

async function ask({ drain: { node }, site }: Scene, ports: Ports): Promise<Move> {
  const terms = termsOf(ports);
  const { id, change, risk, expiresAt } = await new Approvals(ports.table).request({
    subject: drainSubject(node),
    change: changeOf(node, terms),
    risk: riskOf(site, terms),
    expiresAt: ports.now() + ports.settings.remedies.approvalLasts,
  });
  const approval = { id, expiresAt: timestamp(expiresAt) };
  const summary = `The drain of ${node} waits for approval ${id}.`;
  return {
    changes: { ...entering('proposed', summary, ports), approval, target: targetOf(site.node) },
    news: { type: 'Drain Proposed', change, risk, approval },
    until: Math.min(expiresAt, ports.now() + ports.settings.pipeline.sweepEvery),
  };
}

const freshFleet = async ({ cluster, settings, now }: Ports) => judge(await cluster.readFleet(), settings, now());

/** Nothing is disrupted on the strength of a shared read. */
async function reserveIfClear(scene: Scene, ports: Ports): Promise<Obstacles> {
  const fleet = await freshFleet(ports);
  const obstacles = await objectionsToStart(scene, fleet, ports);
  return obstacles.length > 0 ? obstacles : reserve(scene.drain, fleet, ports);
}

async function start(scene: Scene, approval: Approval | undefined, ports: Ports): Promise<Move> {
  const { drain } = scene;
  const approvals = new Approvals(ports.table);
  let obstacles = await objectionsToStart(scene, await ports.recentFleet(), ports);
  if (obstacles.length === 0 && !approval && ports.settings.drain.policy !== 'auto') return ask(scene, ports);
  if (obstacles.length === 0) obstacles = await reserveIfClear(scene, ports);
  if (obstacles.length > 0) {
    if (approval) await approvals.amend(approval.id, { note: obstacles.map(describeObstacle).join('; ') });
    const move = blocked(drain, 'drain', obstacles, ports);
    return pipelineMayDrain(ports.settings) ? move : { ...move, until: undefined };
  }

  const until = ports.now();
  if (approval?.state === 'approved' && !(await approvals.use(approval.id, until))) return { until };
  const decided = drain.approval && { ...drain.approval, decidedBy: approval?.decidedBy };
  return {
    changes: { ...entering('starting', `The drain of ${drain.node} is starting.`, ports), approval: decided },
    until,
  };
}

export async function considerRequest(scene: Scene, ports: Ports): Promise<Move> {
  const { timeout } = ports.settings.drain;
  // Unlike an annotation, an event is nowhere to be seen, and must not surprise anyone days later.
  if (scene.drain.via === 'bus' && ports.now() >= scene.drain.requestedAt + timeout) {
    return cancelled(scene.drain, `it could not start within ${describeDuration(timeout)} of its request`, ports);
  }
  // An event bears only a name, which may have passed to another machine while it was on its way.
  if (scene.drain.via === 'bus' && scene.site.node.createdAt > scene.drain.requestedAt) {
    return cancelled(scene.drain, 'its Node was created after its request', ports);
  }
  return start(scene, undefined, ports);
}

function whyStale({ drain, site }: Scene, { change }: Approval, ports: Ports): string | undefined {
  const changed = differences(drain.target, targetOf(site.node));
  if (changed.length > 0) return `its target has changed (${changed.join(', ')})`;
  return change === changeOf(drain.node, termsOf(ports)) ? undefined : 'the settings of a drain have changed';
}

export async function considerAnswer(scene: Scene, ports: Ports): Promise<Move> {
  const { drain } = scene;
  const [approvals, now] = [new Approvals(ports.table), ports.now()];
  const approval = await approvals.get(drain.approval?.id ?? '');
  if (!approval) return turnDown(scene, 'its approval expired', ports);

  // Only this drain can have used it, in a job that was killed before it could say so.
  const closed = whyClosed(approval.state === 'used' ? { ...approval, state: 'approved' } : approval, now);
  if (closed !== undefined && approval.state !== 'stale') {
    await approvals.amend(approval.id, { state: 'expired' });
    return turnDown(scene, closed, ports);
  }

  const stale = closed ?? whyStale(scene, approval, ports);
  if (stale !== undefined) {
    await approvals.amend(approval.id, { state: 'stale', note: stale });
    const summary = `The drain of ${drain.node} must be approved again, because ${stale}.`;
    return { changes: { ...entering('waiting', summary, ports), approval: undefined }, until: now };
  }
  if (approval.state !== 'pending') return start(scene, approval, ports);
  // Whoever decides queues a job, but may be cut off first.
  return { until: Math.min(approval.expiresAt, now + ports.settings.pipeline.sweepEvery) };
}
