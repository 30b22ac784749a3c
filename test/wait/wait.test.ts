import { describe, expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS } from '../../lib/base/time.ts';
import { plain } from '../../lib/cli/colour.ts';
import { waitText } from '../../lib/cli/wait.ts';
import { ClusterError, UnreachableError } from '../../lib/kubernetes/errors.ts';
import * as built from '../builders/objects.ts';
import { EVERY_TAINT, ownedBy, taint } from '../builders/parts.ts';
import { inPool } from '../coverage/fleets.ts';
import { at, deployed, newPod, oldPod, waitOn } from './waiting.ts';

const { crashing, deleted, exit, heldNode, lostNode, node, unreadyPod, waiting } = built;
const HELM = { 'meta.helm.sh/release-name': 'logs', 'meta.helm.sh/release-namespace': 'ops' };
const two = [node('a'), node('b')];
const unpulled = (name, fields = {}) =>
  unreadyPod(name, { age: 0, minutes: 0, container: waiting('ImagePullBackOff'), ...fields });
const starting = (name, seconds) => unreadyPod(name, { age: at(seconds), minutes: at(seconds) });

describe('a good rollout', () => {
  test('passes once the last pod has proved itself, and tells each step once', async () => {
    const { state, seconds, progress, wideReads } = await waitOn((t) => [
      deployed(),
      two,
      newPod('a'),
      t < 20 ? oldPod('b') : newPod('b', 20),
    ]);

    expect([state, seconds]).toEqual(['proven', 52]);
    expect(progress).toEqual([0, 1].map((count) => `ns/agent (revision 2) has proved itself on ${count} of 2 nodes.`));
    expect(wideReads).not.toContain(true);
  });

  test.each([
    [40, 'the next heartbeat', (t) => t - (t % 10)],
    [92, 'a minute more, if heartbeats cannot be read', () => undefined],
  ])('passes after %i s, with %s', async (seconds, _, heardAt) => {
    expect(await waitOn(() => [deployed(), node(), newPod('a')], { heardAt })).toMatchObject({
      state: 'proven',
      seconds,
    });
  });

  test('is not failed under maxSurge by a refusal that a new pod has followed, or is running beside', async () => {
    const surging = (pods) => (t) => [
      ...[deployed(undefined, { spec: built.SURGE }), two, built.refusal('exceeded quota')],
      t < 100 ? [oldPod('b'), ...pods] : [newPod('a'), newPod('b', 100)],
    ];

    expect((await waitOn(surging([newPod('a', -50)]))).state).toBe('proven');
    expect((await waitOn(surging([oldPod('a'), starting('a', -70)]))).state).toBe('proven');
  });

  test('passes at once where nothing changed', async () => {
    expect(await waitOn(() => [deployed(['old']), node(), oldPod('a')])).toMatchObject({ state: 'proven', seconds: 0 });
  });

  test('is not failed by the old pod that it is there to replace', async () => {
    const broken = unreadyPod('a', { hash: 'old', container: crashing() });

    expect((await waitOn((t) => [deployed(), node(), t < 400 ? broken : newPod('a', 400)])).state).toBe('proven');
  });

  test('nor by a pull that fails once, nor by the moment between two pods', async () => {
    const pods = (t) => (t < 10 ? [] : t < 24 ? [unpulled('a'), unpulled('b')] : [newPod('a', 24), newPod('b', 24)]);

    expect((await waitOn((t) => [deployed(), two, pods(t)])).state).toBe('proven');
  });

  test('names the nodes that it does not wait for', async () => {
    const others = [
      lostNode('dead'),
      oldPod('dead'),
      heldNode('held'),
      node('going', { taints: [taint('karpenter.sh/disrupted')] }),
    ];
    const { state, notWaitedFor } = await waitOn(() => [deployed(), node(), newPod('a'), others]);

    expect(state).toBe('proven');
    expect(notWaitedFor).toEqual([
      { node: 'dead', because: 'has stopped reporting' },
      { node: 'going', because: 'is cordoned or leaving' },
      { node: 'held', because: 'is held by a drain' },
    ]);
  });
});

describe('no success', () => {
  test('before the controller has seen the change, when every pod looks current', async () => {
    const outcome = await waitOn(() => [deployed(['old', 'new'], { observed: 1 }), node(), oldPod('a')]);

    expect(outcome).toMatchObject({ reason: 'timeout', summary: expect.stringContaining('controller has not seen') });
  });

  test.each([
    ['is not Ready', starting('a', 0)],
    ['is Ready', newPod('a')],
  ])('under maxSurge, while the old pod serves and the new one %s', async (_, pod) => {
    const objects = [deployed(undefined, { spec: built.SURGE }), node(), oldPod('a'), pod];

    expect((await waitOn(() => objects, { timeoutMs: 2 * MINUTE_MS })).reason).toBe('timeout');
  });

  test('for a daemon that is Ready and degraded', async () => {
    const key = 'example.test/agent-not-ready';
    const specs = { new: { tolerations: EVERY_TAINT, containers: [{ name: 'main', args: [`--taint=${key}`] }] } };
    const objects = [deployed(undefined, { specs }), node('a', { taints: [taint(key)] }), newPod('a')];
    const { reason, findings } = await waitOn(() => objects, { timeoutMs: HOUR_MS });

    expect([reason, findings[0].rule]).toEqual(['faults', 'degraded']);
  });

  test('where every node is lost', async () => {
    const outcome = await waitOn(() => [deployed(), lostNode(), oldPod('a')]);

    expect(outcome).toMatchObject({ reason: 'timeout', summary: expect.stringContaining('no node that can be') });
  });

  test('where no node is eligible, with the way back if the change did that', async () => {
    const specs = { new: { nodeSelector: { typo: 'yes' } } };
    const [typo, scaledToZero] = await Promise.all([
      waitOn(() => [deployed(undefined, { specs }), two]),
      waitOn(() => [deployed(['new'], { specs }), two]),
    ]);

    expect(typo).toMatchObject({
      reason: 'no-nodes',
      seconds: 0,
      nextStep: { command: expect.stringContaining('undo') },
    });
    expect(scaledToZero).toMatchObject({ reason: 'no-nodes', nextStep: { command: 'everynode explain ns/agent' } });
  });

  test.each([
    [
      'one of its old nodes is leaving',
      [node('a'), node('b', { taints: [taint('karpenter.sh/disrupted')] })],
      ['old', 'new'],
      {},
    ],
    ['it is new and required', two, ['new'], { required: [{ daemonSet: 'ns/agent' }] }],
  ])('and no delay, where no node is eligible and %s', async (_, nodes, images, settings) => {
    const objects = [deployed(images, { specs: { new: { nodeSelector: { typo: 'yes' } } } }), nodes];

    expect(await waitOn(() => objects, { settings })).toMatchObject({ reason: 'no-nodes', seconds: 0 });
  });

  test.each([
    ['have stopped', (t) => Math.min(t, 25)],
    ['cannot be read', () => undefined],
  ])('for nodes that have died and still read Ready, if their heartbeats %s', async (_, heardAt) => {
    const nodes = (t) => (t < 80 ? two : [lostNode('a', at(80)), lostNode('b', at(80))]);
    const { summary } = await waitOn((t) => [deployed(), nodes(t), newPod('a'), newPod('b')], { heardAt });

    expect(summary).toContain('may have taken down 2 nodes: a, b');
  });

  test('for a template whose nodes die under it, though one may by chance', async () => {
    const died = (name) => [lostNode(name, at(10)), newPod(name)];
    const sound = [two, newPod('a'), newPod('b')];
    const after = (dead) => waitOn((t) => [deployed(), ...sound, ...(t < 10 ? [] : dead.map(died))]);

    expect((await after(['c'])).state).toBe('proven');
    expect((await after(['c', 'd'])).summary).toContain('may have taken down 2 nodes: c, d');
  });

  test('where one of two DaemonSets fails after it had proved itself', async () => {
    const owned = { ownerReferences: ownedBy('DaemonSet', 'other', 'other') };
    const [agent, ...revisions] = deployed();
    const other = [
      { ...agent, metadata: { ...agent.metadata, name: 'other', uid: 'other' } },
      ...revisions.map((each) => ({ ...each, metadata: { ...each.metadata, ...owned } })),
      newPod('a', 60, { name: 'other-a', metadata: owned }),
    ];
    const { report } = await waitOn(
      (t) => [deployed(), node(), t < 50 ? newPod('a') : unreadyPod('a', { container: crashing() }), other],
      { ids: ['ns/agent', 'ns/other'] },
    );

    expect([report.result, ...report.daemonSets.map(({ state }) => state)]).toEqual(['failed', 'failed', 'proven']);
  });
});

describe('a bad template', () => {
  const badImage = (options = {}) => [deployed(undefined, options), two, unpulled('a'), oldPod('b')];

  test('fails early, with the cause, what changed and the way back', async () => {
    const { report, seconds } = await waitOn(() => badImage());

    expect(seconds).toBe(80);
    expect(waitText(report, { paint: plain, width: Infinity, target: {} }).split('\n').slice(0, 8)).toEqual([
      'failed  ns/agent fails on 1 node: a.',
      '  Next: Go back to revision 1.',
      '    kubectl -n ns rollout undo daemonset/agent --to-revision=1',
      '  What changed:',
      '    containers[main].image from old to new',
      expect.stringMatching(/ns\/agent-a on a cannot pull app:1\. \(unready\/image-pull, /),
      expect.stringMatching(/^ {4}Why: Container main: ImagePullBackOff/),
      '    everynode explain ns/agent a',
    ]);
  });

  test('of a Helm release is rolled back by Helm, in the same cluster', async () => {
    const { nextStep, report } = await waitOn(() => badImage({ annotations: HELM }), { flags: { context: 'prod' } });

    expect(nextStep.command).toBe('helm -n ops history logs --kube-context=prod');
    expect(JSON.stringify(report)).not.toContain('undo');
  });

  test('is not, where Flux runs Helm', async () => {
    const labels = { 'helm.toolkit.fluxcd.io/name': 'logs', 'helm.toolkit.fluxcd.io/namespace': 'flux' };
    const { nextStep } = await waitOn(() => badImage({ annotations: HELM, labels }));

    expect(nextStep).toEqual({ advice: expect.stringContaining('the Flux HelmRelease flux/logs') });
  });

  test('fails although its pods read Ready between their crashes', async () => {
    function crashingAt(name, t) {
      const cycle = Math.floor(t / 30);
      const history = { restartCount: cycle, lastState: cycle > 0 ? exit(at(cycle * 30 - 10), 20 / 60) : undefined };
      return t % 30 < 20
        ? newPod(name, cycle * 30, { container: history })
        : unreadyPod(name, { age: 0, minutes: at(t), container: { ...history, ...waiting('CrashLoopBackOff') } });
    }
    const { findings, seconds } = await waitOn((t) => [deployed(), two, crashingAt('a', t), crashingAt('b', t)]);

    expect([findings[0].cause, seconds]).toEqual(['crash-loop', 50]);
  });

  test('on one node of several gets the grace period of its rule', async () => {
    expect(await waitOn(() => [deployed(), two, unpulled('a'), newPod('b')])).toMatchObject({
      reason: 'faults',
      seconds: 300,
    });
  });

  test('whose pods are refused fails early under maxSurge too, where the old ones stay', async () => {
    const refused = built.refusal('violates PodSecurity');
    const objects = [deployed(undefined, { spec: built.SURGE }), two, oldPod('a'), oldPod('b'), refused];

    expect(await waitOn(() => objects)).toMatchObject({
      ...{ reason: 'faults', seconds: 30, findings: [{ cause: 'create-refused' }] },
      nextStep: { command: expect.stringContaining('undo') },
    });
  });

  test('is not blamed for a controller that creates no pod', async () => {
    const outcome = await waitOn(() => [deployed(), two, newPod('a')]);

    expect(outcome).toMatchObject({ seconds: 30, findings: [{ cause: 'controller-stale' }], nextStep: undefined });
  });

  test('that does not fit is explained from the pods of every namespace', async () => {
    const { findings, wideReads } = await waitOn(() => [deployed(), node(), built.crowdedOut({ age: 0 })]);

    expect([findings[0].rule, wideReads[0], wideReads.at(-1)]).toEqual(['unscheduled', false, true]);
  });
});

describe('a node that the change has lost', () => {
  const specs = { old: { tolerations: EVERY_TAINT } };
  const fleet = [node('a'), newPod('a'), node('gpu', { taints: [taint('gpu')] }), oldPod('gpu')];
  const settings = { required: [{ daemonSet: 'ns/agent' }] };

  test.each([[['old', 'new']], [['old', 'first-try', 'new']]])(
    'fails at once if it is required: %j',
    async (images) => {
      expect(await waitOn(() => [deployed(images, { specs }), fleet], { settings })).toMatchObject({
        ...{ reason: 'required-nodes-lost', seconds: 0, findings: [{ rule: 'excluded', node: 'gpu' }] },
        nextStep: { command: expect.stringContaining('--to-revision=1') },
      });
    },
  );

  test('is only named otherwise, as is a required one that it never had', async () => {
    const [lost, neverHad] = await Promise.all([
      waitOn(() => [deployed(undefined, { specs }), fleet]),
      waitOn(() => [deployed(), fleet], { settings }),
    ]);

    expect(lost).toMatchObject({ state: 'proven', notWaitedFor: [{ node: 'gpu', because: 'is no longer eligible' }] });
    expect(neverHad).toMatchObject({ state: 'proven', notWaitedFor: [{ node: 'gpu' }] });
  });
});

test('OnDelete fails at once, unless no old pod is left', async () => {
  const onDelete = deployed(undefined, { spec: { updateStrategy: { type: 'OnDelete' } } });

  expect(await waitOn(() => [onDelete, node(), oldPod('a')])).toMatchObject({ reason: 'on-delete', seconds: 0 });
  expect((await waitOn(() => [onDelete, node(), newPod('a')])).state).toBe('proven');
});

test('a rollout that a dead node has stalled says so, and advises no rollback', async () => {
  const objects = [deployed(), node(), oldPod('a'), lostNode('dead'), oldPod('dead', { metadata: deleted(0) })];
  const stall = { findings: [{ cause: 'lost-node' }], nextStep: undefined };

  expect(await waitOn(() => objects, { timeoutMs: MINUTE_MS })).toMatchObject({ ...stall, reason: 'timeout' });
  expect(await waitOn(() => objects, { timeoutMs: Infinity })).toMatchObject({ ...stall, reason: 'stalled' });
});

describe('during the wait', () => {
  const until = (seconds, before, after) => (t) => [node(), t < seconds ? before : after];
  const rolling = [...deployed(), newPod('a')];

  test('a second template must prove itself from the start', async () => {
    const next = (t) => [
      ...deployed(['old', 'new', 'newer']),
      t < 60 ? newPod('a') : newPod('a', 60, { hash: 'newer' }),
    ];
    const outcome = await waitOn((t) => until(20, rolling, next(t))(t));

    expect(outcome).toMatchObject({ state: 'proven', seconds: 92, revision: 3, templateChanges: 1 });
  });

  test('if that fails, the way back passes over the first, which proved nothing', async () => {
    const { nextStep } = await waitOn(
      until(20, rolling, [...deployed(['old', 'new', 'newer']), unpulled('a', { hash: 'newer' })]),
    );

    expect(nextStep.command).toContain('--to-revision=1');
  });

  test.each([
    ['after', rolling],
    ['before', [...deployed(undefined, { observed: 1 }), oldPod('a')]],
  ])('a rollback fails it, %s the controller has seen the change', async (when, before) => {
    const [agent, ...revisions] = deployed(['old', 'new', 'old']);
    const after = [agent, ...(when === 'after' ? revisions : deployed(['old']).slice(1)), oldPod('a')];

    expect(await waitOn(until(10, before, after))).toMatchObject({ reason: 'rolled-back', seconds: 10 });
  });

  test('a rollback that came before it is waited for like any change', async () => {
    const back = (observed) => deployed(['old', 'new', 'old'], { observed });
    const outcome = await waitOn(
      until(4, [...back(2), newPod('a', -999)], [...back(3), newPod('a', 4, { hash: 'old' })]),
    );

    expect(outcome).toMatchObject({ state: 'proven', seconds: 36 });
  });

  test.each([
    ['deleted', []],
    ['being deleted', deployed(undefined, { metadata: deleted(0) })],
    ['created anew', deployed(undefined, { uid: 'another' })],
  ])('a DaemonSet that is %s fails it', async (_, after) => {
    expect((await waitOn(until(10, rolling, [...after, newPod('a')]))).reason).toBe('deleted');
  });
});

describe('where nodes come and go', () => {
  /** A node joins every 20 s, and lives for `life` seconds. */
  const churn = (t, life, podOn) =>
    Array.from({ length: 100 }, (_, index) => index * 20)
      .filter((born) => born <= t && t < born + life)
      .flatMap((born) => [inPool('spot', `n${born}`, { age: at(born) }), podOn(`n${born}`, born)]);
  const sound = (t) => (name, born) => (t < born + 10 ? starting(name, born) : newPod(name, born + 10));
  const lasting = [inPool('system', 'a'), newPod('a')];

  test('it ends although some node is always starting', async () => {
    const outcome = await waitOn((t) => [deployed(), lasting, churn(t, 300, sound(t))]);

    expect(outcome).toMatchObject({ state: 'proven', seconds: 42, provenNodes: 2 });
    expect(outcome.notWaitedFor.map(({ because }) => because)).toEqual(Array(2).fill('joined during the wait'));
  });

  test('a pool whose nodes all go before their pods are Ready is not passed for that', async () => {
    const outcome = await waitOn((t) => [deployed(), lasting, churn(t, 60, starting)]);

    expect(outcome).toMatchObject({ reason: 'timeout', provenNodes: 1 });
  });

  test.each([
    ['failed', {}, unpulled('b')],
    ['was the only one of its architecture', { 'kubernetes.io/arch': 'arm64' }, starting('b', 0)],
  ])('the successor of a node that %s is waited for', async (_, labels, pod) => {
    const before = [inPool('system', 'b', { labels }), pod];
    const after = [inPool('system', 'c', { labels, age: at(60) }), starting('c', 60)];
    const outcome = await waitOn((t) => [deployed(), lasting, t < 60 ? before : after]);

    expect(outcome).toMatchObject({ state: 'failed', unproven: [{ node: 'c' }] });
  });

  test('a template that fails only on a new node fails', async () => {
    const joined = [inPool('system', 'b', { age: at(10) }), unpulled('b')];

    expect((await waitOn((t) => [deployed(), lasting, t < 10 ? [] : joined])).summary).toContain('fails on 1 node: b');
  });
});

describe('an API server that is away', () => {
  const away =
    (from, to, objectsAt, error = new UnreachableError('refused')) =>
    (t) => {
      if (t >= from && t < to) throw error;
      return objectsAt(t);
    };
  const sound = () => [deployed(), node(), newPod('a')];

  test('is waited for, and what the pods read straight afterwards proves nothing', async () => {
    const { state, seconds, progress } = await waitOn(away(10, 100, sound));

    expect([state, seconds]).toEqual(['proven', 130]);
    expect(progress.filter((line) => line.includes('cannot be read'))).toHaveLength(1);
  });

  test('does not use up a grace period', async () => {
    const slow = (t) => [deployed(), node(), t < 110 ? [] : newPod('a', 110)];

    expect((await waitOn(away(10, 100, slow))).state).toBe('proven');
  });

  test('until the time is up is a failure', async () => {
    expect(await waitOn(away(10, Infinity, sound))).toMatchObject({ reason: 'timeout', seconds: 600 });
  });

  test('from the start, or a refusal, is an error', async () => {
    await expect(waitOn(away(0, 100, sound))).rejects.toThrow('refused');
    await expect(waitOn(away(10, 100, sound, new ClusterError('list', 401, 'expired')))).rejects.toThrow('expired');
  });
});

test('a name that matches nothing is an error', async () => {
  await expect(waitOn(() => [deployed()], { ids: ['ns/agnet'] })).rejects.toThrow('Nearest: ns/agent');
});
