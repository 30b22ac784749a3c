// Plays `drain --exec` against kills, outages, second operators, deleted and replaced nodes, and late crashes.
// SEEDS=500 plays more games, and `-t 'seed 17$'` one.

import { hash } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { SECOND_MS } from '../../../lib/base/time.ts';
import { OperatedPool } from './operators.ts';
import { isHeld } from './toy-pool.ts';

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 40) }, (_, at) => at + 1);
const EVENTS = 14;
/** No read can be later than the write or the exit that follows from it. */
const LAG_MS = 5 * SECOND_MS;

function diceOf(seed) {
  let throws = 0;
  const below = (limit) => Number.parseInt(hash('sha1', `${seed} ${throws++}`).slice(0, 8), 16) % limit;
  return { below, oneOf: (choices) => choices[below(choices.length || 1)] };
}

const drainOf = (node) => JSON.parse(node.metadata.annotations['everynode/drain-state'] ?? 'null');

/** Gives the list to which each breach of an invariant is added. It goes by the toy's truth, not by our judging. */
function watchInvariants(pool) {
  const breaches = [];
  const firstNodes = new Set(pool.nodes.values().map(({ metadata }) => metadata.uid));
  let hasEndedWell = false;
  const runningOn = ({ metadata }) => pool.commands.some(({ uid, isRunning }) => isRunning && uid === metadata.uid);
  const hasNetwork = ({ metadata: { name, labels } }, since) =>
    labels.network === 'old' &&
    pool
      .podsOn(name)
      .some(
        ({ owner, status, changedAt }) =>
          owner === 'cni' && (status.conditions?.[0].status === 'True' || changedAt > since),
      );

  pool.onPatch = (before, node) => {
    const { name } = node.metadata;
    if (before.spec.unschedulable && !node.spec.unschedulable && !hasNetwork(node, pool.now - LAG_MS))
      breaches.push(`${name} was uncordoned without its CNI`);
    if (runningOn(node) && !isHeld(node)) breaches.push(`${name} was released under a command`);
  };
  pool.onCommand = ({ name }) => {
    const node = pool.nodes.get(name);
    if (!node) return;
    if (!hasEndedWell && !firstNodes.has(node.metadata.uid)) breaches.push(`a command ran on the replacement ${name}`);
    if (runningOn(node)) breaches.push(`two commands overlap on ${name}`);
    if (!isHeld(node) || pool.podsOn(name).length > 0)
      breaches.push(`a command ran on ${name}, which was not held empty`);
    if (pool.swapping.has(name)) breaches.push(`a command ran on ${name}, which a colleague had drained`);
  };
  pool.onExit = (cli) => {
    if (cli.status !== 0 || !cli.isExec) return;
    hasEndedWell = true;
    const lookedAt = (cli.outage.until > pool.now - LAG_MS ? cli.outage.from : pool.now) - LAG_MS;
    for (const { name, uid } of pool.commands.filter(({ hasSucceeded }) => hasSucceeded)) {
      const node = pool.nodes.get(name);
      if (node?.metadata.uid !== uid || drainOf(node)?.run === null) continue;
      const serves =
        !node.spec.unschedulable && hasNetwork(node, lookedAt) && !(pool.crashes.get(uid)?.firstAt < lookedAt);
      if (!serves) breaches.push(`exit 0, though ${name} does not serve`);
    }
  };
  return breaches;
}

const replace = (pool, name, newName = `${name}2`) => (pool.removeNode(name), pool.addNode(newName));

function commandOf(pool, { below, oneOf }) {
  const relabel = (labels) => (name) => pool.patch(name, { metadata: { labels } });
  const mishaps = [
    () => 'exited with 1',
    (name) => (relabel({ pool: 'new' })(name), oneOf([undefined, 'exited with 1'])),
    relabel({ network: 'none' }),
    (name) => replace(pool, name, oneOf([name, `${name}2`])),
    (name) => (replace(pool, name), pool.commands.findLast((each) => each.name === name).cli.kill()),
    (name) => void pool.crashes.set(pool.nodes.get(name).metadata.uid, { afterMs: (20 + below(60)) * SECOND_MS }),
  ];
  // Each game has two kinds at most, or one that stops every run would keep the others from showing.
  const effects = [oneOf(mishaps), oneOf(mishaps), () => undefined, () => undefined];
  return async (name) => {
    await pool.sleep(oneOf([1, 20, 150]) * SECOND_MS);
    return pool.nodes.has(name) ? oneOf(effects)(name) : 'exited with 255';
  };
}

async function play(seed) {
  const dice = diceOf(seed);
  const { below, oneOf } = dice;
  const pool = await OperatedPool.of(...oneOf(['a', 'ab', 'abcd', 'abcd']).split(''));
  Object.assign(pool, { latencyMs: () => 5 + below(100), command: commandOf(pool, dice), swapping: new Set() });
  const breaches = watchInvariants(pool);

  const runs = [];
  const live = () => runs.filter(({ status, isKilled }) => status === undefined && !isKilled);
  const anyNode = () => oneOf([...pool.nodes.keys()]);
  const start = () =>
    runs.push(
      Object.assign(pool.exec({ host: oneOf(['laptop', 'laptop', 'ci']), parallel: oneOf([1, 1, 2]) }), {
        isExec: true,
      }),
    );
  const cutOff = (cli) => cli && (cli.outage = { from: pool.now, until: pool.now + below(110) * SECOND_MS });
  async function swapDisk(name) {
    const drain = await pool.ended(pool.drain(name, { host: 'desk' }));
    if (drain.status !== 0) return;
    pool.swapping.add(name);
    start();
    await pool.until(() => live().length === 0);
    pool.swapping.delete(name);
    pool.undrain(name, { host: 'desk' });
  }
  const events = [
    ...[start, start, start, start],
    () => oneOf(live())?.kill(),
    () => oneOf(live())?.interruption.abort(),
    () => cutOff(oneOf(live())),
    () => swapDisk(anyNode()),
    () => (live().forEach((cli) => cli.kill()), swapDisk(anyNode())),
    () => pool.undrain(anyNode(), { host: 'desk' }),
    () => pool.nodes.size > 2 && pool.removeNode(anyNode()),
    // A run that has not begun may take whichever nodes it finds.
    () => pool.commands.length > 0 && [...pool.nodes.keys()].forEach((name) => replace(pool, name)),
  ];

  start();
  for (let event = 0; event < EVENTS && !runs.some(({ status }) => status === 0); event++) {
    await pool.pass(below(70) * SECOND_MS);
    await oneOf(events)();
  }
  await pool.until(() => live().length === 0);
  start();
  await pool.until(() => live().length === 0);
  return { breaches, commands: pool.commands.length, hasSucceeded: runs.some(({ status }) => status === 0) };
}

const games = [];

test.each(SEEDS)('the invariants hold with seed %i', async (seed) => {
  games.push(await play(seed));

  expect(games.at(-1).breaches).toEqual([]);
});

test('the games are not won by doing nothing', () => {
  expect(games.filter(({ commands }) => commands > 1).length).toBeGreaterThan(games.length / 2);
  expect(games.filter(({ hasSucceeded }) => hasSucceeded).length).toBeGreaterThan(games.length / 10);
});
