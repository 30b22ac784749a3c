import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { paths } from '../../lib/kubernetes/paths.ts';
import { follow } from '../lab/cluster/follow.ts';
import { controllerLosesNode, eventually, startLab } from '../lab/index.ts';
import { anAwaitedDaemon, isClosed, newNodesOf, prepareLifter } from '../startup/rig.ts';
import { recordsOf } from './records.ts';

const sensor = anAwaitedDaemon('sensor');
const watching = new AbortController();
/** The nodes whose daemon is kept from serving, and those of them that were seen open. */
const [unserved, early] = [new Set(), new Set()];
let lab, nodes, lifter;

beforeAll(async () => {
  const settings = {
    mode: 'enforce',
    startup: { daemonSets: ['default/sensor'] },
    grace: { startup: '2s', missing: '2s', unscheduled: '1h', unready: '1h' },
    drain: { policy: 'auto' },
  };
  lab = await startLab({ settings, nodes: ['old'], nodeGraceSeconds: 120 });
  nodes = newNodesOf(lab.cluster);
  lifter = await prepareLifter(lab.cluster, lab.settingsFile);
  await Promise.all([lifter.start(), lab.cluster.apply(sensor)]);
  follow(lab.cluster.api, paths.nodes(), watching.signal, (node) => {
    if (unserved.has(node.metadata.name) && !isClosed(node)) early.add(node.metadata.name);
  });
});
afterAll(() => (watching.abort(), lab?.stop()));

/** Gives the function that lets the node's daemon serve. */
async function join(name) {
  unserved.add(name);
  const letServe = await nodes.join(name);
  return async () => {
    if (!isClosed(await nodes.read(name))) early.add(name);
    unserved.delete(name);
    letServe();
  };
}

const openerOf = async (name) => (await nodes.liftOf(name)).by;

/**
 * Two nodes join before the outage. The daemon of one serves from the start of it, and that of the other only once the
 * first has opened. A third joins at its end.
 */
async function joinAcross(name, outage) {
  const [quick, slow] = await Promise.all([join(`${name}-quick`), join(`${name}-slow`)]);
  await quick();
  await outage(() => nodes.opened(`${name}-quick`));
  const last = await join(`${name}-last`);
  await nodes.opened(`${name}-quick`);
  await Promise.all([slow(), last()]);
  return Promise.all(['quick', 'slow', 'last'].map((each) => openerOf(`${name}-${each}`)));
}

test('when the lifter is killed, the pipeline says so and lifts in its place, even while paused', async () => {
  expect(await lab.everynode('pause', '--config', lab.settingsFile)).toMatchObject({ status: 0 });
  await lifter.stop();

  const [quick] = await joinAcross('lifter', async (opened) => {
    await opened();
    await lifter.start();
  });

  expect([quick, [...early]]).toEqual(['pipeline', []]);
  const { finding } = await recordsOf(lab).announced('startup@lifter-quick', 'Finding Opened');
  expect(finding).toMatchObject({ cause: 'lifter-down', severity: 'critical' });
  expect((await nodes.told('lifter-quick', 'Admitted')).message).toContain("in the lifter's place");
  expect(await lab.everynode('resume', '--config', lab.settingsFile)).toMatchObject({ status: 0 });
});

test('a remedy and a drain of the pipeline leave Events on what they changed', async () => {
  await lab.cluster.kubectl('annotate', 'node', 'lifter-slow', 'everynode/drain=requested');
  await controllerLosesNode(lab.cluster, 'lost');

  expect((await nodes.told('lost', 'Remedy')).message).toMatch(
    /^nudge-node, by everynode: .*missing\/controller-stale/,
  );
  expect((await nodes.told('sensor', 'Remedy')).involvedObject.kind).toBe('DaemonSet');
  expect(await nodes.told('lifter-slow', 'Drain')).toMatchObject({ type: 'Normal' });
});

test('when the pipeline is killed, the lifter opens every node', async () => {
  await Promise.all([lab.forwarder.stop(), lab.moto.stop()]);

  const openers = await joinAcross('pipeline', (opened) => opened());

  expect([openers, [...early]]).toEqual([['lifter', 'lifter', 'lifter'], []]);
});

test('when the API server is killed, the lifter goes on once it is back', async () => {
  const openers = await joinAcross('server', async () => {
    await lab.cluster.apiServer.stop();
    await eventually('the lifter has noticed', async () => !(await lifter.isReady()));
    await lab.cluster.apiServer.start();
  });

  expect([openers, [...early]]).toEqual([['lifter', 'lifter', 'lifter'], []]);
});
