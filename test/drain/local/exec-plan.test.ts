import { describe, expect, test } from '@jest/globals';
import { DAY_MS, timestamp } from '../../../lib/base/time.ts';
import { OperatedPool } from './operators.ts';

const SAM = { context: 'prod', as: 'sam' };

/** A run over a, b and c whose command has failed on one node. From then on it succeeds. */
async function failedOn(failing, alsoDoes?) {
  const pool = await OperatedPool.of('a', 'b', 'c');
  pool.command = async (name) => (name === failing ? (alsoDoes?.(pool), 'exited with 1') : undefined);
  expect(await pool.ended(pool.exec())).toMatchObject({ status: 1 });
  pool.command = async () => undefined;
  return pool;
}

test.each(['a', 'b', 'c'])('a run that is killed at its write to %s skips no node and repeats none', async (node) => {
  for (const isDue of [(mark) => mark?.includes('waiting'), (mark) => mark === undefined]) {
    const pool = await OperatedPool.of('a', 'b', 'c');
    const killed = pool.exec();
    pool.onPatch = (_, { metadata }) =>
      metadata.name === node && isDue(metadata.annotations['everynode/exec']) && killed.kill();
    await pool.until(() => killed.isKilled);

    const { status } = await pool.ended(pool.exec());

    expect([status, pool.ranOn]).toEqual([0, 'abc']);
  }
});

test('a rerun takes the node that is out of service first', async () => {
  const pool = await failedOn('b');
  pool.patch('a', { metadata: { annotations: { 'everynode/exec': null } } });

  await pool.ended(pool.exec());

  expect(pool.ranOn).toBe('ab' + 'bac');
});

test('a command may be corrected until it has succeeded somewhere', async () => {
  const [early, late] = [await failedOn('a'), await failedOn('b')];

  expect(await early.ended(early.exec({ command: 'other' }))).toMatchObject({ status: 0 });
  const { output } = await late.ended(late.exec({ command: 'other', ...SAM }));
  expect(output).toMatch(/another command on a.*kubectl annotate .* --context=prod --as=sam$/);
  expect(await late.ended(late.exec({ command: 'other', names: ['b', 'c'] }))).toMatchObject({ status: 0 });
});

test('a node that has left the selector is found by its mark, and is not dropped by naming the others', async () => {
  const pool = await failedOn('a', (each) => each.patch('a', { metadata: { labels: { pool: 'new' } } }));

  expect((await pool.ended(pool.exec({ names: ['b', 'c'] }))).output).toContain('has left a out of service');
  expect(await pool.ended(pool.exec())).toMatchObject({ status: 0 });
  expect(pool.ranOn).toBe('aabc');
});

test.each([
  ['drain', (pool) => pool.drain('c')],
  [
    'drain --exec',
    (pool) => ((pool.command = async () => 'exited with 1'), pool.exec({ names: ['c'], command: 'swap' })),
  ],
])("a colleague's %s of a waiting node is left alone, and the others can go on", async (_, colleague) => {
  const pool = await failedOn('b');
  await pool.ended(colleague(pool));
  pool.command = async () => undefined;
  const before = structuredClone(pool.nodes.get('c'));

  const { output } = await pool.ended(pool.exec(SAM));

  expect(output).toMatch(/^someone else has drained c.*everynode undrain c --context=prod --as=sam$/);
  expect(await pool.ended(pool.exec({ names: ['a', 'b'] }))).toMatchObject({ status: 0 });
  expect(pool.nodes.get('c')).toEqual(before);
});

test('a run that went on with some of its nodes repeats none of them later', async () => {
  const pool = await failedOn('b');

  expect((await pool.ended(pool.exec({ names: ['b'] }))).output).toContain('not done with c');
  await pool.ended(pool.exec());

  expect(pool.ranOn).toBe('abbc');
});

test('a run that went on under other names spares the replacement of those too', async () => {
  const pool = await failedOn('c');
  pool.command = async (name) => (pool.removeNode(name), pool.addNode(name), 'exited with 1');
  await pool.ended(pool.exec({ names: ['c'] }));

  expect([(await pool.ended(pool.exec({ names: ['c'] }))).status, pool.ranOn]).toEqual([0, 'abcc']);
});

test.each([
  ['pool=batch,network=old', 'network=old, pool==batch'],
  ['pool in (batch,web)', 'pool in (web, batch)'],
  ['pool=batch', 'pool in (batch),pool=batch'],
])('a run that began with -l "%s" spares its replacement under "%s"', async (selector, respelled) => {
  const pool = await OperatedPool.of('a');
  pool.command = async (name) => (pool.removeNode(name), pool.addNode('x'), 'exited with 1');
  await pool.ended(pool.exec({ selector }));

  const { status } = await pool.ended(pool.exec({ selector: respelled }));

  expect([status, pool.ranOn, pool.leases.size]).toEqual([0, 'a', 0]);
});

describe('a day after a run has stopped', () => {
  function age(pool) {
    for (const { spec } of pool.leases.values()) spec.renewTime = timestamp(pool.now - DAY_MS);
  }
  const REFUSED = { status: 2, output: expect.stringMatching(/would pass over .*kubectl delete lease/) };

  test('the same command goes on with the nodes that still wait for it', async () => {
    const pool = await failedOn('b');
    age(pool);

    expect([(await pool.ended(pool.exec())).status, pool.ranOn]).toEqual([0, 'abbc']);
  });

  test('it does not pass over the finished nodes of a run that was given up', async () => {
    const pool = await failedOn('c');
    await pool.ended(pool.undrain('c'));
    age(pool);

    expect(await pool.ended(pool.exec())).toMatchObject(REFUSED);
    pool.leases.clear();
    expect([(await pool.ended(pool.exec())).status, pool.ranOn]).toEqual([0, 'abc' + 'abc']);
  });

  test('nor over a node that had the command, and that the operator then undrained', async () => {
    const pool = await OperatedPool.of('a');
    const run = pool.exec();
    pool.command = async () => run.interruption.abort();
    await pool.ended(run);
    await pool.ended(pool.undrain('a', { force: true }));
    age(pool);

    expect(await pool.ended(pool.exec())).toMatchObject(REFUSED);
  });

  test('another command does not pass over the nodes that have joined since', async () => {
    const pool = await failedOn('a');
    pool.addNode('x');
    age(pool);

    expect(await pool.ended(pool.exec({ command: 'other' }))).toMatchObject(REFUSED);
  });
});

test('without its Lease a run is given up, whatever its marks say', async () => {
  const pool = await failedOn('b');
  pool.leases.clear();

  expect([(await pool.ended(pool.exec({ command: 'other' }))).status, pool.ranOn]).toEqual([0, 'ab' + 'bac']);
});

test('a record that a later release wrote is left as it is', async () => {
  const pool = await failedOn('b');
  const [lease] = pool.leases.values();
  lease.metadata.annotations['everynode/exec'] = '{"version":2}';

  expect(await pool.ended(pool.exec())).toMatchObject({ status: 2, output: expect.stringContaining('later release') });
  expect([pool.ranOn, lease.metadata.annotations['everynode/exec']]).toEqual(['ab', '{"version":2}']);
});

test('the same command may run on two pools at once', async () => {
  const pool = await OperatedPool.of('a', 'b', 'c', 'd');
  const first = pool.exec({ names: ['a', 'b'] });
  await pool.until(() => pool.ranOn === 'a');

  const second = await pool.ended(pool.exec({ names: ['c', 'd'] }));

  expect([(await pool.ended(first)).status, second.status]).toEqual([0, 0]);
});

test('a name that no Node has is an error, unless the node has gone since the run began', async () => {
  const pool = await OperatedPool.of('a', 'b');
  expect((await pool.ended(pool.exec({ names: ['a', 'x'] }))).output).toContain('no node named "x"');
  pool.command = async (name) => (name === 'a' ? pool.removeNode(name) : 'exited with 1');
  await pool.ended(pool.exec({ names: ['a', 'b'] }));
  pool.command = async () => undefined;

  expect(await pool.ended(pool.exec({ names: ['a', 'b'] }))).toMatchObject({
    status: 0,
    output: expect.stringContaining('a has gone'),
  });
});
