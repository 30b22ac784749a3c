import { beforeEach, expect, test } from '@jest/globals';
import { DAY_MS, MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { judgeLive } from '../../lib/scan/scan.ts';
import { History } from '../../lib/serve/history.ts';
import { aDaemonPod, aDaemonSet, aNode, aStatus, NOW, settingsWith } from '../builders/model.ts';
import * as churn from '../pipeline/churn.ts';

const settings = settingsWith();
const agent = aDaemonSet('agent', { status: aStatus(1, 1) });
const old = aNode('old');
let history;
beforeEach(() => void (history = new History()));

/** The causes of the findings that a scan gives, so many milliseconds after the start. */
async function findingsAt(ms, parts) {
  const view = { nodes: [old], daemonSets: [agent], pods: [], createEvents: [], revisions: [], ...parts };
  const judged = judgeLive(view, {}, settings, NOW + ms, history.remember(view, settings, NOW + ms));
  const { findings } = reportOf(history.apply({ ...judged, source: 'test', target: {} }));
  return findings.filter(({ rule }) => rule !== 'status-drift').map(({ rule, cause }) => `${rule}/${cause}`);
}

const served = { pods: [aDaemonPod(agent, old)] };
const podSince = (status, ms, fields = {}) => aDaemonPod(agent, old, { ready: { status, since: NOW + ms }, ...fields });
const problem = (containers = []) => ({ containers, containersReady: false, unmetGates: [] });

test('a fault that is overdue at the first scan is a finding at once, and stays one', async () => {
  expect(await findingsAt(0)).toEqual(['missing/controller-stale']);
  expect(await findingsAt(SECOND_MS)).toEqual(['missing/controller-stale']);
});

test('a pod that goes from an old node gets its grace period, and a scan is due when that ends', async () => {
  await findingsAt(0, served);

  expect(await findingsAt(SECOND_MS)).toEqual([]);
  expect(history.dueAt).toBe(NOW + 31 * SECOND_MS);
  expect(await findingsAt(31 * SECOND_MS)).toEqual(['missing/controller-stale']);
});

test('a finding lasts until its new pod has proved itself', async () => {
  await findingsAt(0);
  const mended = { pods: [podSince('True', SECOND_MS)] };

  expect(await findingsAt(2 * SECOND_MS, mended)).toEqual(['missing/controller-stale']);
  expect(await findingsAt(MINUTE_MS, mended)).toEqual([]);
});

test('a DaemonSet that served and was deleted is reported for a day', async () => {
  await findingsAt(0, served);
  await findingsAt(MINUTE_MS, { daemonSets: [] });

  expect(await findingsAt(30 * MINUTE_MS, { daemonSets: [] })).toEqual([expect.stringMatching(/^absent\//)]);
  expect(await findingsAt(DAY_MS + MINUTE_MS, { daemonSets: [] })).toEqual([]);
});

test('a daemon that is unready for 240 seconds and Ready for 45, again and again, is one unbroken finding', async () => {
  await findingsAt(0, served);
  let states = '';
  for (let ms = 15 * SECOND_MS; ms < 30 * MINUTE_MS; ms += 15 * SECOND_MS) {
    const began = ms - (ms % 285_000);
    const pod =
      ms - began < 240_000 ? podSince('False', began, { problem: problem() }) : podSince('True', began + 240_000);
    states += (await findingsAt(ms, { pods: [pod] })).length;
  }

  expect(states).toMatch(/^0{1,60}1+$/);
});

test('an image that never pulls is found, though no node lives as long as the grace period', async () => {
  const unpulled = problem([{ name: 'main', image: 'agent:2', reason: 'ImagePullBackOff', restarts: 0 }]);
  let findings;
  for (let ms = 0; ms <= 10 * MINUTE_MS; ms += 20 * SECOND_MS) {
    const [name, createdAt] = [`spot-${Math.floor(ms / 280_000)}`, NOW + ms - (ms % 280_000)];
    const node = aNode(name, { createdAt, ready: { status: 'True', since: createdAt } });
    const pod = aDaemonPod(agent, node, { createdAt, ready: { status: 'False', since: createdAt }, problem: unpulled });
    findings = await findingsAt(ms, { nodes: [node], pods: [pod] });
  }

  expect(findings).toEqual(['unready/image-pull']);
});

test.each([189, 40])(
  'a tainted pool whose nodes live %d s, with none between them, is one unbroken finding until it is mended',
  async (lifeS) => {
    const taints = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
    let states = '';
    for (let ms = 0; ms < 55 * MINUTE_MS; ms += 10 * SECOND_MS) {
      const isMended = ms >= 42 * MINUTE_MS;
      const nodes = churn.churning(NOW + ms, { everyS: 360, lifeS, taints: isMended ? [] : taints });
      const starting = isMended ? nodes.map((node) => churn.startingPod(node, NOW + ms, 10)) : [];
      const pods = [churn.agentPod(old, 'serving'), ...nodes.map(churn.workloadOn), ...starting];
      states += (await findingsAt(ms, { nodes: [old, ...nodes], daemonSets: [churn.agent], pods })).length;
    }

    expect(states).toMatch(/^0{90,108}1{140,}0{30,}$/);
  },
);

test.each(['image-pull', 'not-ready'])(
  'the finding of a busy pool ends soon after its last node with the cause %s, though starts overlap',
  async (cause) => {
    const isBad = ({ createdAt }) => createdAt >= NOW + 5 * MINUTE_MS && createdAt < NOW + 20 * MINUTE_MS;
    let lastShownMs = 0;
    for (let ms = 0; ms < 40 * MINUTE_MS; ms += 10 * SECOND_MS) {
      const nodes = churn.churning(NOW + ms, { everyS: 30, lifeS: 280 });
      const pods = nodes.map((node) => churn.startingPod(node, NOW + ms, 50, isBad(node) ? cause : 'serving'));
      const findings = await findingsAt(ms, { nodes, daemonSets: [churn.agent], pods });
      if (findings.includes(`unready/${cause}`)) lastShownMs = ms;
    }

    // The last bad node leaves after 24 minutes and 10 seconds.
    expect(lastShownMs).toBeGreaterThanOrEqual(24 * MINUTE_MS);
    expect(lastShownMs).toBeLessThan(26 * MINUTE_MS);
  },
);

test.each(Object.entries(churn.MISLEADING_POOLS))(
  'nodes that are never Ready are one unbroken finding, despite %s',
  async (_, poolAt) => {
    let states = '';
    for (let ms = 0; ms < 120 * MINUTE_MS; ms += 15 * SECOND_MS) {
      const findings = await findingsAt(ms, { ...poolAt(NOW + ms), daemonSets: [churn.agent] });
      states += Number(findings.includes('unready/not-ready'));
    }

    expect(states).toMatch(/^0{1,80}1+$/);
  },
);

/** By the minute, whether a pool shows a finding. Its nodes live 400 s unless told, and those of `bad` never pull. */
async function minutesOfPool(bad, minutes, lifeS = 400) {
  let states = '';
  for (let ms = 0; ms < minutes * MINUTE_MS; ms += 20 * SECOND_MS) {
    const nodes = churn.churning(NOW + ms, { everyS: 120, lifeS });
    const pods = nodes.map((node) =>
      churn.startingPod(node, NOW + ms, 30, bad.includes(node.name) ? 'image-pull' : 'serving'),
    );
    const findings = await findingsAt(ms, { nodes, daemonSets: [churn.agent], pods });
    if (ms % MINUTE_MS === 0) states += Number(findings.includes('unready/image-pull'));
  }
  return states;
}

test('a fault of one node in ten is one unbroken finding, from the first that an alert tells of', async () => {
  expect(await minutesOfPool(['spot-5', 'spot-15', 'spot-25'], 60, 500)).toMatch(/^0{15,16}1+$/);
});

test('the finding of one node that leaves before any alert fires is not kept up', async () => {
  expect(await minutesOfPool(['spot-5'], 25, 350)).toMatch(/^0{15,16}1{1,2}0+$/);
});

test.each([
  ['deleted', []],
  ['ignored', [{ ...churn.agent, ignored: true }]],
])('a finding waits for no further node once its DaemonSet is %s', async (_, daemonSets) => {
  const poolAt = (ms) => {
    const nodes = churn.churning(NOW + ms, { everyS: 200, lifeS: 400 });
    return { nodes, pods: nodes.map((node) => churn.agentPod(node, 'not-ready')) };
  };
  let findings;
  for (let ms = 0; ms < 20 * MINUTE_MS; ms += 20 * SECOND_MS)
    findings = await findingsAt(ms, { ...poolAt(ms), daemonSets: [churn.agent] });
  expect(findings).toContain('unready/not-ready');

  const later = await findingsAt(20 * MINUTE_MS, { ...poolAt(20 * MINUTE_MS), pods: [], daemonSets });
  expect(later).not.toContain('unready/not-ready');
});
