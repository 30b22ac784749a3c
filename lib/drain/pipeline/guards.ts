import type { Judgement } from '../../coverage/judge.ts';
import { daemonSetIdOf } from '../../coverage/predicates.ts';
import { DAY_MS, HOUR_MS } from '../../coverage/time.ts';
import { Budget, type Reservation } from '../../remedies/guards/budget.ts';
import { Controls } from '../../remedies/guards/controls.ts';
import type { Refusal } from '../../remedies/guards/guard.ts';
import { handsOff } from '../../remedies/guards/hands-off.ts';
import { refusalsFor } from '../../remedies/guards/index.ts';
import { budgetFor, nodeLock } from '../../remedies/path/budgets.ts';
import { lossesIn } from '../obstacles.ts';
import { orderOf } from '../order.ts';
import type { Site } from '../site.ts';
import { termsOf, type Obstacles, type Ports, type Scene } from './move.ts';
import type { DrainRecord } from './record.ts';

/** A node is out of service until it is restored or deleted, so its reservation is released, and never lapses. */
const UNTIL_RELEASED_MS = 3650 * DAY_MS;

const asObstacles = (refusals: readonly Refusal[]): Obstacles =>
  refusals.map(({ guard, because }) => ({ subject: guard, because }));

function drainBudget({ table, settings }: Ports): Budget {
  const { nodes, perHour } = settings.drain.budget;
  return new Budget(table, { of: 'drains', inFlight: nodes, perWindow: perHour, windowMs: HOUR_MS });
}

const claimOf = ({ id }: DrainRecord, { now }: Ports): Reservation => ({
  holder: id,
  locks: [],
  at: now(),
  until: now() + UNTIL_RELEASED_MS,
});

export const reserve = async (drain: DrainRecord, ports: Ports): Promise<Obstacles> =>
  asObstacles(await drainBudget(ports).reserve(claimOf(drain, ports)));

export const releaseReservation = ({ id }: DrainRecord, ports: Ports): Promise<void> =>
  drainBudget(ports).release(id, ports.now());

/** What stops any change to the node. The breaker takes part only if the fleet is given, which an undrain never does. */
export async function objectionsToChange({ node }: Site, ports: Ports, wholeFleet?: Judgement): Promise<Obstacles> {
  const { settings, table, now } = ports;
  const controls = await new Controls(table).inForce(now());
  return [
    ...(settings.mode === 'observe' ? [{ subject: 'observe', because: 'this deployment only observes' }] : []),
    ...(settings.drain.policy === 'off' ? [{ subject: 'off', because: 'the setting drain.policy is off' }] : []),
    ...asObstacles(refusalsFor({ subject: { node, nodeName: node.name }, controls, wholeFleet, settings })),
  ];
}

export async function objectionsToEviction(site: Site, fleet: Judgement, ports: Ports): Promise<Obstacles> {
  const leaving = new Set(orderOf(site, termsOf(ports)).waves.flatMap(({ pods }) => pods.map(daemonSetIdOf)));
  const untouchable = site.daemonSets
    .filter(({ id }) => leaving.has(id))
    .flatMap((daemonSet) => handsOff({ subject: { daemonSet }, controls: [], settings: ports.settings }) ?? []);
  return [...(await objectionsToChange(site, ports, fleet)), ...asObstacles(untouchable)];
}

export async function objectionsToStart({ drain, site }: Scene, fleet: Judgement, ports: Ports): Promise<Obstacles> {
  const [terms, claim] = [termsOf(ports), claimOf(drain, ports)];
  const [general, ownBudget, remedyBudget] = await Promise.all([
    objectionsToEviction(site, fleet, ports),
    drainBudget(ports).refusalsFor(claim),
    budgetFor('disruption', ports).refusalsFor({ ...claim, locks: [nodeLock(drain.node)] }),
  ]);
  return [
    ...general,
    ...asObstacles([...ownBudget, ...remedyBudget.filter(({ guard }) => guard === 'one-at-a-time')]),
    ...lossesIn(orderOf(site, terms).waves, terms),
  ];
}
