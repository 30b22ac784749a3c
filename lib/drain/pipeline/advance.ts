import { marks } from '../../coverage/marks.ts';
import { describeDuration } from '../../coverage/time.ts';
import { cordon, describeDrained, stepDrain } from '../drain.ts';
import { hasHoldLabel, hasHoldTaint, hasState, isRequested, stateOf } from '../state.ts';
import { describeRestored, release, stepUndrain } from '../undrain.ts';
import { considerAnswer, considerRequest, turnDown } from './admit.ts';
import { objectionsToChange, objectionsToEviction } from './guards.ts';
import {
  afterStep,
  blocked,
  cancelled,
  entering,
  handsOf,
  termsOf,
  type Move,
  type Ports,
  type Scene,
} from './move.ts';
import { hasBegun } from './record.ts';

const isWithdrawn = ({ drain, site, request }: Scene) =>
  (drain.via === 'annotation' && !isRequested(site.raw)) ||
  (request?.wish === 'undrain' && request.id !== drain.answers);

/** By `everynode undrain`, or by a job of ours that was killed before it could say so. */
const isReversed = ({ drain, site }: Scene) => drain.state !== 'starting' && stateOf(site.raw)?.phase !== 'draining';

const isOutOfTime = ({ drain }: Scene, { now, settings }: Ports) => now() >= drain.since + settings.drain.timeout;

/** An approval must not evict a pod days later, when its budget happens to allow it. */
function giveUp({ drain: { node, obstacles } }: Scene, ports: Ports): Move {
  const because = `it did not finish within ${describeDuration(ports.settings.drain.timeout)}`;
  const summary = `The drain of ${node} has stopped, because ${because}. The node stays as it is until it is undrained.`;
  const all = [{ subject: 'timeout', because }, ...obstacles];
  return {
    changes: { ...entering('stalled', summary, ports), obstacles: all },
    news: { type: 'Drain Blocked', obstacles: all },
  };
}

async function drainFurther({ drain, site }: Scene, ports: Ports): Promise<Move> {
  const objections = await objectionsToEviction(site, await ports.recentFleet(), ports);
  if (objections.length > 0) return blocked(drain, 'drain', objections, ports);

  if (drain.state === 'starting') {
    await cordon(site, termsOf(ports), handsOf(ports));
    return {
      changes: entering('draining', `${drain.node} is cordoned, and its drain has started.`, ports),
      news: { type: 'Drain Started', approvedBy: drain.approval?.decidedBy },
      until: ports.now(),
    };
  }
  const step = await stepDrain(site, termsOf(ports), handsOf(ports));
  if (step.kind === 'working') return afterStep(drain, 'drain', step, ports);
  return {
    changes: entering('drained', describeDrained(drain.node, step), ports),
    news: { type: 'Drain Finished', staticPods: step.staticPods, keptPods: step.keptPods },
  };
}

async function turnBack(scene: Scene, ports: Ports): Promise<Move> {
  const { drain, site } = scene;
  // A second release would remove a request that was made after the first.
  if (!isReversed(scene) || hasHoldLabel(site.raw) || hasHoldTaint(site.raw)) {
    const objections = await objectionsToChange(site, ports);
    if (objections.length > 0) return blocked(drain, 'undrain', objections, ports);
    await release(site, handsOf(ports));
  }
  const summary = `${drain.node} is released, and waits for its daemons.`;
  return { changes: entering('restoring', summary, ports), until: ports.now() };
}

async function restoreFurther({ drain, site }: Scene, ports: Ports): Promise<Move> {
  if (stateOf(site.raw)?.phase === 'draining')
    return cancelled(drain, 'everynode drain has taken the node over', ports);
  const objections = hasState(site.raw) ? await objectionsToChange(site, ports) : [];
  if (objections.length > 0) return blocked(drain, 'undrain', objections, ports);

  const step = await stepUndrain(site, ports.settings, handsOf(ports));
  if (step.kind === 'working') return afterStep(drain, 'undrain', step, ports);
  return { changes: entering('restored', describeRestored(drain.node, step), ports), news: { type: 'Drain Restored' } };
}

/** Takes the one step that a drain is due. Each is safe to repeat, as a job may be killed before its move is stored. */
export async function advance(scene: Scene, ports: Ports): Promise<Move> {
  const { drain, site } = scene;
  if (!hasBegun(drain) && isWithdrawn(scene)) return turnDown(scene, 'its request was withdrawn', ports);
  if (hasState(site.raw) && !stateOf(site.raw)) {
    const because = `${marks.drainState} cannot be read; a later release may have written it`;
    return blocked(drain, 'drain', [{ subject: drain.node, because }], ports);
  }
  if (!hasBegun(drain)) return (drain.state === 'waiting' ? considerRequest : considerAnswer)(scene, ports);

  if (drain.state === 'restoring') return restoreFurther(scene, ports);
  if (isWithdrawn(scene) || isReversed(scene)) return turnBack(scene, ports);
  // Never drained a second time: a runbook would take the news as its cue to work on the node again.
  if (drain.state === 'drained' || drain.state === 'stalled') return {};
  if (!isOutOfTime(scene, ports)) return drainFurther(scene, ports);
  return drain.state === 'starting' ? turnBack(scene, ports) : giveUp(scene, ports);
}
