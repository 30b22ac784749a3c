import { someOf } from '../../coverage/evidence.ts';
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
import { drainPrefix, drainsIn, hasBegun, isClosed, type DrainRecord } from './record.ts';

/** A node is out of service until it is restored or deleted, so its reservation is released, and never lapses. */
const UNTIL_RELEASED_MS = 3650 * DAY_MS;

const asObstacles = (refusals: readonly Refusal[]): Obstacles =>
  refusals.map(({ guard, because }) => ({ subject: guard, because }));

function drainBudget({ table, settings }: Ports, taken = 0): Budget {
  const { nodes, perHour } = settings.drain.budget;
  return new Budget(table, { of: 'drains', inFlight: nodes - taken, perWindow: perHour, windowMs: HOUR_MS });
}

const claimOf = ({ id }: DrainRecord, { now }: Ports): Reservation => ({
  holder: id,
  locks: [],
  at: now(),
  until: now() + UNTIL_RELEASED_MS,
});

/** Nodes that `everynode drain` holds have no reservation, and are out of service all the same. */
async function heldWithoutReservation(drain: DrainRecord, { fleet }: Judgement, { table }: Ports): Promise<string[]> {
  const held = fleet.view.nodes.filter(({ name, held }) => held && name !== drain.node).map(({ name }) => name);
  const drains = await Promise.all(held.map((name) => drainsIn(table).list(drainPrefix(name))));
  return held.filter((_, at) => !drains[at]?.some((each) => hasBegun(each) && !isClosed(each)));
}

async function askBudget(
  question: 'refusalsFor' | 'reserve',
  drain: DrainRecord,
  fleet: Judgement,
  ports: Ports,
): Promise<Obstacles> {
  const held = await heldWithoutReservation(drain, fleet, ports);
  const refusals = await drainBudget(ports, held.length)[question](claimOf(drain, ports));
  const besides = held.length > 0 ? `; held outside the pipeline: ${someOf(held)}` : '';
  return asObstacles(refusals.map((refusal) => ({ ...refusal, because: refusal.because + besides })));
}

export const reserve = (drain: DrainRecord, fleet: Judgement, ports: Ports): Promise<Obstacles> =>
  askBudget('reserve', drain, fleet, ports);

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
    askBudget('refusalsFor', drain, fleet, ports),
    budgetFor('disruption', ports).refusalsFor({ ...claim, locks: [nodeLock(drain.node)] }),
  ]);
  return [
    ...general,
    ...ownBudget,
    ...asObstacles(remedyBudget.filter(({ guard }) => guard === 'one-at-a-time')),
    ...lossesIn(orderOf(site, terms).waves, terms),
  ];
}
