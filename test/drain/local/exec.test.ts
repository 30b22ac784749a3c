import { describe, expect, test } from '@jest/globals';
import { DAY_MS, MINUTE_MS, timestamp, SECOND_MS } from '../../../lib/base/time.ts';
import { cordoning } from '../../../lib/drain/node-edits.ts';
import { OperatedPool } from './operators.ts';
import { aNetworkPlugin, isHeld } from './toy-pool.ts';

const isCordoned = (pool, name) => pool.nodes.get(name).spec.unschedulable === true;
const lasting = (pool, ms) => (pool.command = () => pool.sleep(ms));

test('a clean run says only its steps, and leaves no mark and no record', async () => {
  const pool = await OperatedPool.of('a', 'b');

  const { status, said } = await pool.ended(pool.exec());

  const stepsOf = (name) => [
    ...['cordoned', 'evicting workloads', 'held', 'evicting daemons'].map((step) => `${name}: ${step}`),
    `${name} is drained and held. No pod remains.`,
    `${name}: running the command`,
    `${name}: released, and waiting for its daemons`,
    `${name} is back in service.`,
  ];
  expect([status, said]).toEqual([0, [...stepsOf('a'), ...stepsOf('b'), 'The command has run on 2 nodes.']]);
  expect([JSON.stringify([...pool.nodes.values()]), pool.leases.size]).toEqual([
    expect.not.stringContaining('everynode/'),
    0,
  ]);
});

test('--verbose names each pod and each wait, and reports no fault of a daemon that is only starting', async () => {
  const pool = await OperatedPool.of('a', 'b');

  const { output } = await pool.ended(pool.exec({ verbose: true }));

  expect(output).toMatch(/a: evicted agents: default\/logs-\d+\n[^]*a: waiting for default\/cni: unproven/);
  expect(output).not.toContain('controller-stale');
});

test('a wait is told once it is long, and only once', async () => {
  const pool = await OperatedPool.of('a', 'b');
  pool.isGuarded = () => true;
  const { said } = pool.drain('a', { timeout: 0 });
  const waits = () => said.filter((line) => line.includes('waiting for'));

  await pool.pass(25 * SECOND_MS);
  expect(waits()).toEqual([]);
  await pool.pass(5 * MINUTE_MS);
  expect(waits()).toEqual([expect.stringMatching(/^a: waiting for default\/app-\d+: .*disruption budget app/)]);
});

test('once a node has failed, one that is being drained beside it does not get the command', async () => {
  const pool = await OperatedPool.of('a', 'b', 'c');
  pool.isGuarded = ({ spec }) => spec.nodeName === 'b' && pool.ranOn === '';
  pool.command = async () => 'exited with 1';

  const { status, said } = await pool.ended(pool.exec({ parallel: 2 }));

  expect([status, pool.ranOn]).toEqual([1, 'a']);
  expect(said).toContain('b stays drained and held. The command did not run on it, because another node failed.');
});

test.each(['operator', 'pipeline'])(
  'it stops at a node that the %s has drained, then and on a rerun',
  async (owner) => {
    const pool = await OperatedPool.of('a', 'b');
    const run = pool.exec();
    await pool.until(() => pool.ranOn === 'a');

    const { spec, ...metadata } = cordoning(pool.nodes.get('b'), { failing: [] }, { owner, allowLoss: [] }, pool.now);
    pool.patch('b', { metadata, spec });

    expect([(await pool.ended(run)).status, pool.ranOn, isCordoned(pool, 'b')]).toEqual([1, 'a', true]);
    expect((await pool.ended(pool.exec())).output).toContain('someone else has drained b');
  },
);

test('it does not advise forcing a node that someone has drained during its undrain', async () => {
  const pool = await OperatedPool.of('a', 'b');
  const run = pool.exec();
  await pool.until(() => run.output.includes('a: released'));

  const colleague = { owner: 'operator', allowLoss: [] };
  const { spec, ...metadata } = cordoning(pool.nodes.get('a'), { failing: [] }, colleague, pool.now);
  pool.patch('a', { metadata, spec });

  const { status, output } = await pool.ended(run);
  expect([status, output]).toEqual([
    1,
    expect.stringContaining('a is left as it is.\n  a: someone else has drained it'),
  ]);
  expect(output).not.toContain('--force');
});

describe('a waiting node that someone cordons', () => {
  async function cordoned() {
    const pool = await OperatedPool.of('a', 'b');
    const run = pool.exec();
    await pool.until(() => pool.ranOn === 'a');
    pool.patch('b', { spec: { unschedulable: true } });
    return { pool, run };
  }

  test('gets no command, then or on a rerun, until they uncordon it', async () => {
    const { pool, run } = await cordoned();

    expect(await pool.ended(run)).toMatchObject({ status: 1, output: expect.stringContaining('has cordoned it') });
    expect([(await pool.ended(pool.exec())).status, pool.ranOn]).toEqual([1, 'a']);
    pool.patch('b', { spec: { unschedulable: null } });
    expect([(await pool.ended(pool.exec())).status, pool.ranOn]).toEqual([0, 'ab']);
  });

  test('is done if they then remove it, as an autoscaler does', async () => {
    const { pool, run } = await cordoned();
    await pool.until(() => run.output.includes('has cordoned it'));
    pool.removeNode('b');

    expect([(await pool.ended(run)).status, pool.ranOn]).toEqual([0, 'a']);
  });

  test('gets the command if the cordon is older than the run, and keeps the cordon', async () => {
    const pool = await OperatedPool.of('a', 'b');
    pool.patch('b', { spec: { unschedulable: true } });

    expect([(await pool.ended(pool.exec())).status, pool.ranOn, isCordoned(pool, 'b')]).toEqual([0, 'ab', true]);
  });
});

test('the way back from a drain that has failed is for the same cluster and user', async () => {
  const pool = await OperatedPool.of('a', 'b');
  pool.isGuarded = () => true;

  const { output } = await pool.ended(pool.drain('a', { context: 'prod', as: 'sam' }));

  expect(output).toMatch(/^a is not drained\. .*everynode undrain a --context=prod --as=sam\n {2}default\/app-.*$/m);
});

describe('looking back', () => {
  const breaking = (pool, ...names) => {
    for (const name of names) pool.crashes.set(pool.nodes.get(name).metadata.uid, { afterMs: 45 * SECOND_MS });
  };

  test.each([
    ['before the next node', ['a', 'b', 'c', 'd']],
    ['at the end', ['a', 'b']],
  ])('a CNI that is killed 45 s after it is Ready stops the run %s, and every rerun', async (_, names) => {
    const pool = await OperatedPool.of(...names);
    pool.command = async (name) => breaking(pool, name);

    const { status, output } = await pool.ended(pool.exec());

    expect([status, pool.ranOn]).toEqual([1, 'ab']);
    expect(output).toMatch(/no longer serve: a\. Repair .*\n {2}default\/cni on a: /);
    expect([(await pool.ended(pool.exec())).status, pool.ranOn]).toEqual([1, 'ab']);
  });

  test('a label that later costs a finished node its CNI stops the run, until the loss is allowed', async () => {
    const pool = await OperatedPool.of('a', 'b', 'c');
    pool.onCommand = ({ name }) => name === 'b' && pool.patch('a', { metadata: { labels: { network: 'none' } } });

    for (let runs = 0; runs < 2; runs++) {
      const { status, output } = await pool.ended(pool.exec());
      expect([status, pool.ranOn]).toEqual([1, 'ab']);
      expect(output).toMatch(/no longer serve: a\. Repair .*\n {2}default\/cni on a: .*kept off by the node's labels/);
    }
    expect([(await pool.ended(pool.exec({ allowLoss: ['default/cni'] }))).status, pool.ranOn]).toEqual([0, 'abc']);
  });

  test('a daemon pod that is only replaced is waited for, and a node that someone drains is not', async () => {
    const pool = await OperatedPool.of('a', 'b', 'c');
    const run = pool.exec({ verbose: true });
    await pool.until(() => pool.ranOn === 'abc');
    pool.drain('a');
    await pool.pass(45 * SECOND_MS);
    pool.pods = pool.pods.filter(({ spec }) => spec.nodeName !== 'b');

    expect(await pool.ended(run)).toMatchObject({
      status: 0,
      output: expect.stringContaining('waiting for default/cni on b'),
    });
  });
});

describe('the lease', () => {
  test('keeps a second run, a drain and an undrain off for as long as the first lives', async () => {
    const pool = await OperatedPool.of('a', 'b');
    pool.isGuarded = () => pool.ranOn === '' && pool.now < opensAt;
    const [opensAt, first] = [pool.now + 100 * SECOND_MS, pool.exec()];
    await pool.pass(90 * SECOND_MS);

    for (const second of [pool.exec({ host: 'ci' }), pool.drain('a'), pool.undrain('a', { force: true })]) {
      expect((await pool.ended(second)).output).toContain('a drain --exec is under way, as process 1 on laptop');
    }
    expect([(await pool.ended(first)).status, pool.ranOn]).toEqual([0, 'ab']);
  });

  test.each([[[]], [['a', 'b']]])('refuses one of two runs that start together, on nodes %j', async (names) => {
    const pool = await OperatedPool.of('a', 'b');
    const runs = [pool.exec(), pool.exec({ host: 'ci', names })];

    await pool.until(() => runs.every(({ status }) => status !== undefined));

    expect([runs.map(({ status }) => status).sort(), pool.ranOn, pool.leases.size]).toEqual([[0, 2], 'ab', 0]);
  });

  test('stops a run before its next node once someone has deleted it', async () => {
    const pool = await OperatedPool.of('a', 'b');
    pool.onCommand = () => pool.leases.clear();

    const { status, said } = await pool.ended(pool.exec());

    expect([status, pool.ranOn, isCordoned(pool, 'a')]).toEqual([1, 'a', false]);
    expect(said.at(-1)).toContain('its Lease was deleted');
  });

  test('a run that was planned before another finished a node does not repeat that node', async () => {
    const pool = await OperatedPool.of('a', 'b');
    const stale = pool.exec({ beforeStart: () => pool.sleep(10 * MINUTE_MS) });
    pool.command = async (name) => (name === 'b' ? 'exited with 1' : undefined);
    await pool.ended(pool.exec());

    expect([(await pool.ended(stale)).status, pool.ranOn]).toEqual([2, 'ab']);
  });

  test('of a run that was killed between commands passes to another machine once it has ended', async () => {
    const pool = await OperatedPool.of('a', 'b');
    const killed = pool.exec();
    await pool.until(() => isHeld(pool.nodes.get('a')));
    killed.kill();

    expect(await pool.ended(pool.exec({ host: 'ci' }))).toMatchObject({ status: 2 });
    await pool.pass(MINUTE_MS);
    expect(await pool.ended(pool.exec({ host: 'ci' }))).toMatchObject({ status: 0 });
  });

  test.each([
    ['on the same machine', 'laptop', () => undefined],
    [
      'elsewhere, once told',
      'ci',
      (pool) => pool.patch('a', { metadata: { annotations: { 'everynode/exec': null } } }),
    ],
  ])("a killed run's command is not taken for ended until that is known: %s", async (_, host, tell) => {
    const pool = await OperatedPool.of('a', 'b');
    lasting(pool, 5 * MINUTE_MS);
    const killed = pool.exec();
    await pool.until(() => pool.ranOn === 'a');
    killed.kill();

    await pool.pass(2 * MINUTE_MS);
    expect((await pool.ended(pool.exec({ host }))).output).toContain('may still be running for a');
    await pool.pass(4 * MINUTE_MS);
    expect((await pool.ended(pool.exec({ host: 'ci' }))).output).toContain('kubectl annotate node a everynode/exec-');
    tell(pool);
    expect([(await pool.ended(pool.exec({ host }))).status, pool.ranOn]).toEqual([0, 'aab']);
  });

  test('a run that cannot renew keeps the node of its command, and goes on afterwards', async () => {
    const pool = await OperatedPool.of('a', 'b');
    lasting(pool, 5 * MINUTE_MS);
    const cutOff = pool.exec();
    await pool.until(() => pool.ranOn === 'a');
    cutOff.outage.until = pool.now + 6 * MINUTE_MS;
    await pool.pass(3 * MINUTE_MS);

    expect(await pool.ended(pool.exec({ host: 'ci' }))).toMatchObject({ status: 2 });
    expect([(await pool.ended(cutOff)).status, pool.ranOn]).toEqual([0, 'ab']);
    expect(cutOff.said.filter((line) => line.includes('could not be renewed'))).toHaveLength(1);
  });

  test('a run that could not renew, and was taken over, changes nothing more', async () => {
    const pool = await OperatedPool.of('a', 'b');
    lasting(pool, 5 * MINUTE_MS);
    const cutOff = pool.exec();
    await pool.until(() => isHeld(pool.nodes.get('a')));
    cutOff.outage.until = pool.now + 100 * SECOND_MS;
    await pool.pass(70 * SECOND_MS);

    const second = await pool.ended(pool.exec({ host: 'ci' }));

    expect([cutOff.status, second.status, pool.ranOn]).toEqual([1, 0, 'ab']);
  });
});

describe('a command that moves its node away from the CNI', () => {
  async function moved(flags = {}, successor = false) {
    const pool = await OperatedPool.of('a', 'b');
    if (successor)
      pool.daemonSets.push({
        ...aNetworkPlugin('next', 'new'),
        metadata: { namespace: 'default', name: 'next', uid: 'next' },
      });
    pool.command = async (name) => pool.patch(name, { metadata: { labels: { network: 'new' } } });
    return { pool, ...(await pool.ended(pool.exec(flags))) };
  }

  test.each([
    ['another network plugin takes over', {}, true],
    ['its loss is allowed', { allowLoss: ['default/cni'] }, false],
  ])('succeeds if %s', async (_, flags, successor) => {
    expect(await moved(flags, successor)).toMatchObject({ status: 0 });
  });

  test.each([{ force: true }, { keep: ['default/cni'] }, { allowLoss: ['default/logs'] }])(
    'leaves it cordoned with %j',
    async (flags) => {
      const { pool, status } = await moved(flags);
      expect([status, pool.ranOn]).toEqual([1, 'a']);

      await pool.ended(pool.undrain('a', { force: true }));
      expect(isCordoned(pool, 'a')).toBe(true);
      await pool.ended(pool.undrain('a', { allowLoss: ['default/cni'] }));
      expect(isCordoned(pool, 'a')).toBe(false);
    },
  );
});

describe('a command that deletes its node', () => {
  test('is followed by no drain until the workloads run again, not even on a rerun', async () => {
    const pool = await OperatedPool.of('a', 'b');
    pool.room = 1;
    pool.command = async (name) => pool.removeNode(name);

    for (let runs = 0; runs < 2; runs++) {
      expect((await pool.ended(pool.exec())).output).toMatch(
        /do not run again\. See .*\n {2}default\/app-\d+: it replaces a pod of a/,
      );
    }
    for (const name of ['x', 'y']) pool.addNode(name);

    expect(await pool.ended(pool.exec())).toMatchObject({ status: 0, output: expect.stringContaining('b has gone') });
    expect(pool.ranOn).toBe('ab');
  });

  test('ends in success only once the workloads of the last node run again, on a rerun too', async () => {
    const pool = await OperatedPool.of('a');
    pool.room = 0;
    pool.command = async (name) => (pool.removeNode(name), pool.addNode('x'));

    for (let runs = 0; runs < 2; runs++) {
      const stopped = { status: 1, output: expect.stringContaining('it replaces a pod of a') };
      expect(await pool.ended(pool.exec())).toMatchObject(stopped);
    }
    pool.room = 1;

    const { status, said } = await pool.ended(pool.exec());
    expect([status, pool.ranOn, said.at(-1)]).toEqual([0, 'a', expect.stringContaining('The run is done')]);
  });

  /** The only node has gone under a command whose CLI was killed, and its replacement joins only afterwards. */
  async function killedOnLastNode(flags = {}) {
    const pool = await OperatedPool.of('a');
    const killed = pool.exec(flags);
    pool.command = async (name) => (pool.removeNode(name), killed.kill());
    await pool.until(() => killed.isKilled);
    await pool.pass(MINUTE_MS);
    pool.addNode('a');
    pool.command = async () => undefined;
    return pool;
  }

  test.each([[[]], [['a']]])('spares a replacement that joins after every node has gone: %j', async (names) => {
    const pool = await killedOnLastNode({ names });

    const { status, output } = await pool.ended(pool.exec({ names, host: 'ci' }));

    expect([status, pool.ranOn, pool.leases.size]).toEqual([0, 'a', 0]);
    expect(output).toContain('a has joined since the run began');
  });

  test.each([
    ['another command', { command: 'other' }, 0],
    ['the same command a day later', {}, DAY_MS],
  ])('does not let %s pass for a retry, and says how to start afresh', async (_, flags, laterMs) => {
    const pool = await killedOnLastNode();
    const [[name, lease]] = pool.leases;
    lease.spec.renewTime = timestamp(Date.parse(lease.spec.renewTime) - laterMs);

    const { status, output } = await pool.ended(pool.exec({ ...flags, context: 'prod' }));

    expect([status, pool.ranOn]).toEqual([2, 'a']);
    expect(output).toContain(`kubectl delete lease -n default ${name} --context=prod`);
    pool.leases.delete(name);
    expect([(await pool.ended(pool.exec(flags))).status, pool.ranOn]).toEqual([0, 'aa']);
  });

  test('keeps a second run off while the command lives, though its node has gone', async () => {
    const pool = await OperatedPool.of('a');
    pool.command = (name) => (pool.removeNode(name), pool.addNode('x'), pool.sleep(5 * MINUTE_MS));
    pool.exec();
    await pool.pass(3 * MINUTE_MS);

    expect([(await pool.ended(pool.exec({ host: 'ci' }))).status, pool.ranOn]).toEqual([2, 'a']);
  });

  test('spares the replacement of the last node after Ctrl-C', async () => {
    const pool = await OperatedPool.of('a');
    const run = pool.exec();
    pool.command = async (name) => {
      pool.removeNode(name);
      pool.addNode('x');
      run.interruption.abort();
      return 'was ended by SIGINT';
    };
    await pool.ended(run);

    expect([(await pool.ended(pool.exec())).status, pool.ranOn]).toEqual([0, 'a']);
  });

  test.each([[[]], [['a', 'b']]])(
    'never gets a replacement, though none of the first nodes is left: %j',
    async (names) => {
      const pool = await OperatedPool.of('a', 'b');
      pool.command = async (name) => (pool.removeNode(name), pool.addNode(name));
      const killed = pool.exec({ names });
      pool.onCommand = ({ name }) => name === 'b' && killed.kill();
      await pool.until(() => killed.isKilled);

      const { status, output } = await pool.ended(pool.exec({ names }));

      expect([status, pool.ranOn]).toEqual([0, 'ab']);
      expect(output).toContain('b has joined since the run began');
      expect(JSON.stringify([...pool.nodes.values()])).not.toContain('everynode/');
    },
  );
});

test.each([
  ['has gone is done', 0, () => undefined],
  ['was replaced does not pass for drained', 1, (pool) => pool.addNode('a')],
])('in a plain drain, a node that %s', async (_, status, then) => {
  const pool = await OperatedPool.of('a', 'b');
  const drain = pool.drain('a');
  await pool.until(() => isCordoned(pool, 'a'));
  pool.removeNode('a');
  then(pool);

  expect(await pool.ended(drain)).toMatchObject({ status, output: expect.stringContaining('a has gone') });
});
