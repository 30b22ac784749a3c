import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { overlooksTarget, parseSchedulerMessage } from '../../../lib/coverage/fit/scheduler-message.ts';
import { fuzzing } from '../../support/fuzzing.ts';

const NARROWED = "node(s) didn't satisfy plugin(s) [NodeAffinity]";
const FILTERED = 'node is filtered out by the prefilter result';
const OLD_SELECTOR = "node(s) didn't match node selector";
const PORTS = "node(s) didn't have free ports for the requested pod ports";
const TAINTS = [
  "node(s) had taints that the pod didn't tolerate",
  "node(s) had taint {node.example.test/a: b}, that the pod didn't tolerate",
  'node(s) had untolerated taint {node.example.test/a: b}',
  'node(s) had untolerated taint(s)',
];
const PREEMPTION =
  'preemption: 0/5 nodes are available: 1 Insufficient cpu, 4 Preemption is not helpful for scheduling.';
const ofFive = (reasons, ending = '') => `0/5 nodes are available: ${reasons}.${ending}`;

test.each([
  { story: '1.18 skips a node', message: ofFive(`4 ${OLD_SELECTOR}`) },
  { story: '1.18 has lost a node', message: ofFive(`5 ${OLD_SELECTOR}`) },
  { story: '1.18 stops at the host port on every other node', message: ofFive(`5 ${PORTS}`) },
  { story: '1.18 skips a node, and another is full', message: ofFive(`1 Insufficient cpu, 3 ${OLD_SELECTOR}`) },
  ...TAINTS.map((taint) => ({
    story: `other nodes say "${taint}"`,
    message: ofFive(`1 ${taint}, 4 node(s) didn't match Pod's node affinity/selector`),
  })),
  { story: '1.29 cannot find the node', message: 'nodeinfo not found for node name "worker-1"' },
  { story: '1.30.1 filters out every node', message: ofFive(`5 ${FILTERED}`) },
  { story: 'the list of reasons is empty', message: `0/5 nodes are available:. ${PREEMPTION}` },
  { story: '1.31 goes straight on to preemption', message: `0/5 nodes are available: ${PREEMPTION}` },
  {
    story: '1.34 narrows every node away',
    message: ofFive(`5 ${NARROWED}`, ` no new claims to deallocate, ${PREEMPTION}`),
  },
  { story: 'the scheduler knows no node at all', message: 'no nodes available to schedule pods' },
])('the target was overlooked when $story', ({ message }) => {
  expect(overlooksTarget(message)).toBe(true);
});

test.each([
  { story: '1.18 counts every node, and one is full', message: ofFive(`1 Insufficient cpu, 4 ${OLD_SELECTOR}`) },
  { story: '1.18 gives a reason that we cannot check', message: ofFive(`1 node(s) had no GPU, 3 ${OLD_SELECTOR}`) },
  { story: '1.29 leaves the other nodes out', message: ofFive('1 Insufficient cpu', ` ${PREEMPTION}`) },
  { story: '1.29 names a port', message: ofFive(`1 ${PORTS}`) },
  { story: '1.34 names a taint', message: ofFive(`1 ${TAINTS[3]}, 4 ${NARROWED}`) },
  { story: 'the pod is refused as such', message: ofFive('pod affinity terms conflict', ` ${PREEMPTION}`) },
  {
    story: 'two plugins disagree',
    message: ofFive("5 node(s) didn't satisfy plugin(s) [A NodeAffinity] simultaneously"),
  },
  { story: 'the binding was refused', message: 'running Bind plugin "DefaultBinder": denied' },
  { story: 'there is no message', message: '' },
])('the scheduler is not accused when $story', ({ message }) => {
  expect(overlooksTarget(message)).toBe(false);
});

const reason = (texts) => fc.record({ count: fc.integer({ min: 1, max: 5000 }), text: fc.constantFrom(...texts) });
const reasons = fc.array(
  reason([NARROWED, FILTERED, OLD_SELECTOR, PORTS, ...TAINTS, 'Insufficient example.test/gpu']),
  {
    minLength: 1,
  },
);
const ending = fc.constantFrom('', ` ${PREEMPTION}`, ` no new claims to deallocate, ${PREEMPTION}`);
const written = (tally, end) => ofFive(tally.map(({ count, text }) => `${count} ${text}`).join(', '), end);

test('any tally is read back whole, without what follows on preemption', async () => {
  const property = fc.property(reasons, ending, (tally, end) => {
    expect(parseSchedulerMessage(written(tally, end))).toEqual({ nodes: 5, reasons: tally });
  });
  await fc.assert(property, fuzzing(2000));
});

test('one reason in unknown words clears the scheduler, whatever else it says', async () => {
  const property = fc.property(reasons, fc.string({ unit: 'binary' }), ending, (tally, noise, end) => {
    expect(overlooksTarget(written([...tally, { count: 1, text: `custom ${noise}` }], end))).toBe(false);
  });
  await fc.assert(property, fuzzing(2000));
});

test('a damaged message is read or passed over, and never throws', async () => {
  const property = fc.property(reasons, ending, fc.nat(300), fc.nat(40), fc.string(), (tally, end, at, cut, noise) => {
    const whole = written(tally, end);
    const damaged = whole.slice(0, at) + noise + whole.slice(at + cut);
    for (const { count, text } of parseSchedulerMessage(damaged)?.reasons ?? []) {
      expect(Number.isSafeInteger(count) && damaged.includes(text)).toBe(true);
    }
  });
  await fc.assert(property, fuzzing(2000));
});
