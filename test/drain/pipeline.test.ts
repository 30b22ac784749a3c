import { describe, expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS } from '../../lib/coverage/time.ts';
import { restoreAtOnce } from '../../lib/drain/restore-at-once.ts';
import { ClusterError } from '../../lib/kubernetes/errors.ts';
import { Controls } from '../../lib/remedies/guards/controls.ts';
import { Approvals } from '../../lib/remedies/path/approvals.ts';
import { budgetFor, nodeLock } from '../../lib/remedies/path/budgets.ts';
import { DrainWorld } from './toy-cluster.ts';

const AUTO = { policy: 'auto' };
const subjectsBlocking = (world) =>
  world.news('Drain Blocked').map(({ obstacles }) => obstacles.map(({ subject }) => subject));
const impose = (world, control) =>
  new Controls(world.table).impose({ id: 'control', by: 'sam', reason: 'a freeze', since: world.now, ...control });

async function requested(drain = {}, prepare = () => undefined, settings = {}) {
  const world = new DrainWorld(drain, settings);
  await prepare(world);
  await world.annotate('a', 'requested');
  await world.pass(MINUTE_MS);
  return world;
}

describe('approval', () => {
  test('nothing changes before it; then the drain runs under its own account, and no job outlives it', async () => {
    const world = await requested();
    expect(world.changes).toEqual([]);
    expect(await new Approvals(world.table).open(world.now)).toMatchObject([{ subject: 'drain@a' }]);

    await world.decide('approved');
    await world.pass(10 * MINUTE_MS);

    expect(world.evicted).toEqual(['app-a', 'agent-a']);
    expect(new Set(world.changes.map(({ remedy }) => remedy))).toEqual(new Set(['drain']));
    expect(world.eventTypes('Drain')).toEqual(['Drain Proposed', 'Drain Started', 'Drain Finished']);
    expect(world.news('Drain Started')).toMatchObject([{ approvedBy: 'sam' }]);
    expect(world.queued).toEqual([]);
  });

  test.each([
    ['is denied', (world) => world.decide('denied'), 'denied by sam'],
    ['expires', (world) => world.pass(HOUR_MS), 'expired'],
    ['is withdrawn', (world) => world.annotate('a', null), 'withdrawn'],
    ['is withdrawn over the bus', (world) => world.request('Undrain Requested', 'a'), 'withdrawn'],
  ])('a request that %s is cancelled, and not made again', async (_, end, reason) => {
    const world = await requested();

    await end(world);
    await world.pass(MINUTE_MS);
    await world.sweep();
    await world.pass(MINUTE_MS);

    expect(world.eventTypes('Drain')).toEqual(['Drain Proposed', 'Drain Cancelled']);
    expect(world.news('Drain Cancelled')[0].summary).toContain(reason);
    expect(world.node('a')).toMatchObject({ cordoned: false, drainRequested: false });
    expect(await new Approvals(world.table).open(world.now)).toEqual([]);
  });

  test.each([
    ['the node reboots', (world) => world.patch('a', { status: { nodeInfo: { bootID: 'another' } } })],
    ['the settings allow more', (world) => (world.ports.settings.drain.force = true)],
  ])('it is asked for again if %s first', async (_, change) => {
    const world = await requested();
    change(world);

    await world.decide('approved');
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
    expect(world.eventTypes('Drain')).toEqual(['Drain Proposed', 'Drain Proposed']);
  });

  test('it passes every guard again', async () => {
    const world = await requested();
    await impose(world, { kind: 'pause' });

    await world.decide('approved');
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
    expect(await new Approvals(world.table).open(world.now)).toMatchObject([
      { note: expect.stringContaining('freeze') },
    ]);
  });
});

describe('guards', () => {
  function loseThreeNodes(world) {
    for (const name of ['x', 'y', 'z']) {
      world.addNode(name);
      world.patch(name, { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
    }
  }
  const changeNode = (world) =>
    budgetFor('disruption', world.ports).reserve({
      holder: 'remedy',
      locks: [nodeLock('a')],
      at: world.now,
      until: world.now + HOUR_MS,
    });

  test.each([
    ['observe', (world) => (world.ports.settings.mode = 'observe')],
    ['off', (world) => (world.ports.settings.drain.policy = 'off')],
    ['paused', (world) => impose(world, { kind: 'pause' })],
    ['silenced', (world) => impose(world, { kind: 'silence', nodes: ['a'] })],
    ['hands-off', (world) => world.annotate('a', 'true', 'everynode/hands-off')],
    ['hands-off', (world) => (world.agent.metadata.annotations = { 'everynode/hands-off': 'true' })],
    ['breaker', loseThreeNodes],
    ['one-at-a-time', changeNode],
    ['default/bare', (world) => world.addPod('bare', 'a')],
  ])('%s stops a drain before it changes anything, and is announced once', async (subject, prepare) => {
    const world = await requested(AUTO, prepare);
    await world.sweep();
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
    expect(subjectsBlocking(world)).toEqual([[subject]]);
  });

  test('a pause stops a drain that is under way, which goes on afterwards', async () => {
    const world = await requested(AUTO, (each) => {
      each.onChange = ({ path }) =>
        path.includes('app-a') && impose(each, { kind: 'pause', until: each.now + 5 * MINUTE_MS });
    });
    expect(world.evicted).toEqual(['app-a']);

    await world.pass(10 * MINUTE_MS);

    expect(world.eventTypes('Drain')).toEqual(['Drain Started', 'Drain Blocked', 'Drain Finished']);
  });

  test.each([
    ['restored', (world) => world.annotate('a', null), 'a restored'],
    ['deleted', (world) => world.nodes.delete('a') && world.hint('a'), 'a cancelled'],
  ])('the next node waits until the first is %s', async (_, end, first) => {
    const world = await requested(AUTO);
    await world.annotate('b', 'requested');
    await world.pass(30 * MINUTE_MS);
    expect(await world.states()).toEqual(['a drained', 'b waiting']);
    expect(subjectsBlocking(world)).toEqual([['budget']]);

    await end(world);
    await world.pass(5 * MINUTE_MS);

    expect(await world.states()).toEqual([first, 'b drained']);
  });

  test.each([
    [1, ['a waiting', 'b waiting']],
    [2, ['a drained', 'b waiting']],
    [3, ['a drained', 'b drained']],
  ])('a node that an operator holds counts against a budget of %i', async (nodes, states) => {
    const world = await requested({ ...AUTO, budget: { nodes } }, (each) => {
      each.addNode('c');
      each.patch('c', { metadata: { labels: { 'everynode/held': 'v1' } } });
    });
    await world.annotate('b', 'requested');
    await world.pass(MINUTE_MS);

    expect(await world.states()).toEqual(states);
    expect(world.news('Drain Blocked').map(({ summary }) => summary)).toEqual(
      states.filter((state) => state.endsWith('waiting')).map(() => expect.stringMatching(/budget: .*pipeline: c$/)),
    );
  });
});

describe('a drain that cannot finish', () => {
  test('is announced once it has stood still, and after its timeout evicts nothing more', async () => {
    const world = await requested(AUTO, ({ guarded }) => guarded.add('app-a'));
    expect(subjectsBlocking(world)).toEqual([]);

    await world.pass(3 * HOUR_MS);
    expect(world.queued).toEqual([]);
    world.guarded.clear();
    await world.sweep();
    await world.pass(MINUTE_MS);

    expect(subjectsBlocking(world)).toEqual([['default/app-a'], ['timeout', 'default/app-a']]);
    expect(world.evicted).toEqual([]);

    await world.annotate('a', null);
    await world.pass(MINUTE_MS);
    expect(world.node('a').cordoned).toBe(false);
  });

  test('says so when its account is missing', async () => {
    const world = await requested(AUTO, ({ ports }) => {
      ports.meansFor = () =>
        Promise.reject(new ClusterError('POST token', 404, 'serviceaccounts "remedy-drain" not found'));
    });
    await world.pass(5 * MINUTE_MS);

    expect(world.news('Drain Blocked')).toMatchObject([
      { summary: expect.stringContaining('"remedy-drain" not found') },
    ]);
  });

  test('an undrain keeps the cordon until the daemons serve, and names the one that does not', async () => {
    const world = await requested(AUTO);
    world.agentReturns = false;

    await world.annotate('a', null);
    await world.pass(5 * MINUTE_MS);

    expect(world.node('a')).toMatchObject({ held: false, cordoned: true });
    expect(subjectsBlocking(world)).toEqual([['default/agent']]);
  });

  test.each([
    ['the drain', false],
    ['someone else', true],
  ])('daemons still come first if a cordon set by %s is lifted during the hold', async (_, unschedulable) => {
    const world = await requested(AUTO, (each) => each.patch('a', { spec: { unschedulable } }));
    world.patch('a', { spec: { unschedulable: null } });
    world.agentReturns = false;

    await world.annotate('a', null);
    await world.pass(MINUTE_MS);
    expect(world.node('a')).toMatchObject({ held: false, cordoned: true });

    world.addPod('agent-a', 'a', 'DaemonSet');
    await world.pass(MINUTE_MS);
    expect(world.node('a').cordoned).toBe(false);
  });
});

describe('requests on the bus', () => {
  async function drainedByRequest() {
    const world = new DrainWorld(AUTO);
    await world.request('Drain Requested', 'a', { id: 'first' });
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a drained']);
    return world;
  }

  test('a copy that arrives after the undrain starts nothing, and a new request does', async () => {
    const world = await drainedByRequest();
    await world.request('Undrain Requested', 'a');
    await world.pass(MINUTE_MS);

    await world.request('Drain Requested', 'a', { id: 'first', at: world.now - 2 * MINUTE_MS });
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a restored']);

    await world.request('Drain Requested', 'a');
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a restored', 'a drained']);
  });

  test('what an operator has undrained is not drained again, however often it was asked for', async () => {
    const world = await drainedByRequest();
    await world.request('Drain Requested', 'a');
    await world.pass(MINUTE_MS);

    await restoreAtOnce({ ...world.ports.api, ...(await world.ports.meansFor({})).api }, 'a');
    await world.hint('a');
    await world.pass(MINUTE_MS);

    expect(await world.states()).toEqual(['a restored']);
  });

  test.each([
    ['no such node', 'nowhere', 0, 'does not exist'],
    ['a request from long ago', 'a', 3 * HOUR_MS, 'could not start within 2h'],
  ])('%s is answered, and changes nothing', async (_, node, age, reason) => {
    const world = new DrainWorld(AUTO);

    await world.request('Drain Requested', node, { at: world.now - age });
    await world.pass(MINUTE_MS);

    expect(world.news('Drain Cancelled')).toMatchObject([{ summary: expect.stringContaining(reason) }]);
    expect(world.changes).toEqual([]);
  });

  test('a request that arrives after its machine was replaced does not drain the new one', async () => {
    const world = new DrainWorld(AUTO);
    world.patch('a', { metadata: { creationTimestamp: new Date(world.now - MINUTE_MS).toISOString() } });

    await world.request('Drain Requested', 'a', { at: world.now - 2 * MINUTE_MS });
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
    expect(world.news('Drain Cancelled')).toMatchObject([{ summary: expect.stringContaining('created after') }]);
  });

  test('a request for the Node that has replaced a drained one is not lost with the old drain', async () => {
    const world = await drainedByRequest();
    world.addNode('a', 'another');

    await world.request('Drain Requested', 'a');
    await world.pass(MINUTE_MS);

    expect(await world.states()).toEqual(['a cancelled', 'a drained']);
  });

  test('a node that an operator holds is not released', async () => {
    const world = new DrainWorld(AUTO);
    world.patch('a', { metadata: { labels: { 'everynode/held': 'v1' } } });

    await world.request('Undrain Requested', 'a');
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
  });
});

describe('interruptions', () => {
  /** Kills the job that makes the given write, to the cluster or the table, just after it. Says whether one did. */
  async function wholeDrainKilledAfter(fatal) {
    const world = new DrainWorld();
    const before = structuredClone(world.nodes.get('a').metadata);
    let writes = 0;
    const count = () => {
      if (++writes === fatal) throw new Error('killed');
    };
    const [put, deliver] = [world.table.put.bind(world.table), world.deliver.bind(world)];
    let isJob = false;
    world.onChange = count;
    world.table.put = async (item, etag) => {
      const stored = await put(item, etag);
      if (isJob) count();
      return stored;
    };
    // The message is lost too, so that only a sweep can take the drain up again.
    world.deliver = async (message) => {
      isJob = message.queue === 'jobs';
      await deliver(message).catch((error) => error.message === 'killed' || Promise.reject(error));
      isJob = false;
    };
    const settle = async () => {
      await world.pass(5 * MINUTE_MS);
      await world.sweep();
      await world.pass(5 * MINUTE_MS);
    };

    await world.annotate('a', 'requested');
    await settle();
    await world.decide('approved');
    await settle();
    expect(world.evicted).toEqual(['app-a', 'agent-a']);
    await world.annotate('a', null);
    await settle();

    const distinct = new Map(world.events.map((event) => [event.detail.eventId, event['detail-type']]));
    const milestones = [...distinct.values()].filter((type) => type.startsWith('Drain'));
    expect(milestones).toEqual(['Drain Proposed', 'Drain Started', 'Drain Finished', 'Drain Restored']);
    expect(world.nodes.get('a').metadata).toEqual(before);
    expect(world.node('a')).toMatchObject({ cordoned: false, taints: [] });
    return writes >= fatal;
  }

  test('killed after any write, a drain and its undrain still finish, and announce each milestone', async () => {
    let fatal = 1;
    while (await wholeDrainKilledAfter(fatal)) fatal++;

    expect(fatal).toBeGreaterThan(20);
  });

  test('news waits for a bus that is down, and the drain does not', async () => {
    const world = await requested(AUTO, (each) => (each.busIsDown = true));
    expect(await world.states()).toEqual(['a drained']);

    world.busIsDown = false;
    await world.sweep();
    await world.pass(MINUTE_MS);

    expect(world.eventTypes('Drain')).toEqual(['Drain Started', 'Drain Finished']);
  });

  test('a new Node under the same name inherits nothing', async () => {
    const world = await requested();
    await world.decide('approved');
    world.addNode('a', 'another');

    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
    expect(await world.states()).toEqual(['a cancelled']);
  });
});
