import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { fitOf, surelyFits, totalShareOf } from '../../../lib/coverage/fit/fit.ts';
import { neighboursOn } from '../../../lib/coverage/fit/neighbours.ts';
import { chooseVictims, indexBudgets, MOST_VICTIMS } from '../../../lib/coverage/fit/victims.ts';
import { Fleet } from '../../../lib/coverage/fleet.ts';
import { matchesSelector } from '../../../lib/coverage/label-selector.ts';
import { isServing, podId } from '../../../lib/coverage/predicates.ts';
import { aSizedNode, aTenant, aView } from '../../builders/model.ts';
import { averseTo, CLAIM } from '../../builders/parts.ts';
import { fuzzing } from '../../support/fuzzing.ts';

const subsetsOf = ([first, ...rest]) => (first ? subsetsOf(rest).flatMap((set) => [set, [first, ...set]]) : [[]]);

/** Tries every set of pods on every node. */
function byExhaustion(movable, shortages, budgets, fleet) {
  const nodes = fleet.view.nodes.filter(({ name }) => name !== 'full');
  const canMove = ([pod, ...rest], moved = []) =>
    !pod ||
    nodes.some((node) => {
      const neighbours = neighboursOn(node, fleet);
      const pods = [...neighbours.pods, ...moved.filter(({ to }) => to === node).map((move) => move.pod)];
      const replacement = { ...pod, constraints: { ...pod.constraints, nodeName: undefined } };
      return (
        surelyFits(fitOf(replacement, node, { ...neighbours, pods })) && canMove(rest, [...moved, { pod, to: node }])
      );
    });
  const charged = (set, { selector, letsUnreadyGo }) =>
    set.filter((pod) => matchesSelector(pod.demand.labels, selector) && (isServing(pod) || !letsUnreadyGo));
  const covers = (set) =>
    shortages.map(({ resource, needed, free }) => Number(totalShareOf(set, resource)) / Number(needed - free));
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const costOf = (set) => {
    const priorities = set.map(({ priority }) => priority);
    return [set.length, Math.max(...priorities), sum(priorities), sum(covers(set)), set.map(podId).join()];
  };
  const byCost = (a, b) => {
    const [ours, theirs] = [costOf(a), costOf(b)];
    const at = ours.findIndex((value, index) => value !== theirs[index]);
    return ours[at] < theirs[at] ? -1 : 1;
  };
  // Which pods a nomination holds room against depends on their priority, so the order of their arrival matters.
  const help = (pod) => sum(covers([pod]).map((times) => Math.min(1, times)));
  const inOrder = (set) => set.toSorted((a, b) => help(b) - help(a) || byCost([a], [b]));
  return subsetsOf(movable)
    .filter((set) => set.length <= MOST_VICTIMS && covers(set).every((times) => times >= 1))
    .filter((set) => budgets.every((budget) => charged(set, budget).length <= budget.allowed))
    .sort(byCost)
    .find((set) => canMove(inOrder(set)));
}

const rarely = (...values) => fc.oneof({ arbitrary: fc.constant({}), weight: 5 }, fc.constantFrom(...values));
const app = fc.constantFrom('a', 'b', 'c');
const TAINT = { key: 'reserved', value: '', effect: 'NoSchedule' };
const tenant = fc.record({
  cpu: fc.integer({ min: 1, max: 3 }),
  memory: fc.nat(2),
  priority: fc.constantFrom(0, 0, -1, 5),
  app,
  spec: rarely(
    CLAIM,
    averseTo({ app: 'a' }),
    { tolerations: [TAINT] },
    { nodeSelector: { zone: 'z1' } },
    { ports: [{ hostPort: 80 }] },
  ),
  fields: rarely({ ready: undefined }),
});
const otherNode = fc.record({
  room: fc.record({ cpu: fc.nat(12).map(String), memory: fc.nat(8).map(String), pods: fc.nat(5).map(String) }),
  zone: fc.constantFrom('z1', 'z2'),
  fields: rarely({ taints: [TAINT] }, { cordoned: true }),
  tenants: fc.array(tenant, { maxLength: 2 }),
  isNominated: fc.boolean(),
});
const budget = fc.record({
  namespace: fc.constant('shop'),
  selector: fc.array(app, { maxLength: 2 }).map((values) => [{ key: 'app', operator: 'In', values }]),
  allowed: fc.nat(3),
  letsUnreadyGo: fc.boolean(),
});
const scene = fc.record({
  tenants: fc.array(tenant, { minLength: 4, maxLength: 7 }),
  others: fc.array(otherNode, { minLength: 1, maxLength: 7 }),
  budgets: fc.array(budget, { maxLength: 2 }),
  lacking: fc.record({ cpu: fc.nat(7).map((cores) => (cores + 1) * 1000), memory: fc.nat(3) }),
});

const podsOn = (nodeName, tenants, placing = {}) =>
  tenants.map(({ cpu, memory, priority, app, spec, fields }, index) =>
    aTenant(
      `${nodeName}-${index}`,
      { nodeName, priority, requests: { cpu: `${cpu}`, memory: `${memory}` }, metadata: { labels: { app } }, ...spec },
      { ...fields, ...placing },
    ),
  );

test('chooses what an exhaustive search chooses', async () => {
  const sizes = new Set();
  const property = fc.property(fc.noBias(scene), ({ tenants, others, budgets, lacking }) => {
    const movable = podsOn('full', tenants);
    const nodes = others.map(({ room, zone, fields }, at) =>
      aSizedNode(`n${at}`, room, { labels: { zone }, ...fields }),
    );
    const elsewhere = others.flatMap(({ tenants, isNominated }, at) =>
      podsOn(`n${at}`, tenants, isNominated ? { bound: false, node: undefined, nominatedNode: `n${at}` } : {}),
    );
    const fleet = new Fleet(aView({ nodes: [aSizedNode('full'), ...nodes], pods: [...movable, ...elsewhere] }));
    const shortages = Object.entries(lacking).flatMap(([resource, needed]) =>
      needed > 0 ? { resource, needed: BigInt(needed), free: 0n } : [],
    );

    const chosen = chooseVictims(movable, shortages, indexBudgets(budgets), fleet);

    expect(chosen?.map(podId).sort()).toEqual(byExhaustion(movable, shortages, budgets, fleet)?.map(podId));
    sizes.add(chosen?.length);
  });
  // Never fewer, since a set of four is rare.
  await fc.assert(property, { ...fuzzing(500), numRuns: 500 });

  expect(sizes).toEqual(new Set([undefined, 1, 2, 3, 4]));
});
