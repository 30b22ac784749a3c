import { expect, test } from '@jest/globals';
import { thisHost } from '../../../lib/cli/drain/run-command.ts';
import { runOnce } from '../../../lib/drain/local/run-steps.ts';
import { ClusterError, UnreachableError } from '../../../lib/kubernetes/errors.ts';
import { DrainWorld } from '../toy-cluster.ts';

const forbidden = new ClusterError('a write', 403, 'cannot patch resource');

function stepFailingWith(errors) {
  const report = { progress() {}, result() {}, live() {} };
  const world = new DrainWorld();
  return runOnce({ node: world.node('a') }, { api: world.ports.api, host: thisHost(), report }, async () => {
    if (errors.length > 0) throw errors.shift();
  });
}

test('a step outlasts an API server that restarts, and refuses it until it has read its roles', async () => {
  expect(await stepFailingWith([new UnreachableError('connection refused'), forbidden])).toEqual({ kind: 'done' });
});

test('a refusal that follows no outage ends the step', async () => {
  await expect(stepFailingWith([forbidden])).rejects.toBe(forbidden);
});
