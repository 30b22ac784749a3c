import { expect, test } from '@jest/globals';
import { MINUTE_MS } from '../../../lib/base/time.ts';
import { escalate } from '../../../lib/findings/lifecycle.ts';
import { findingFormat, findingKey } from '../../../lib/findings/record.ts';
import { Collection } from '../../../lib/store/collection.ts';
import { aSizedNode, LONG_AGO } from '../../builders/model.ts';
import { buttonsOf, textOf } from '../../lab/slack/index.ts';
import { agent, agentPod, inPool, workloadOn } from '../../pipeline/churn.ts';
import { impose } from '../../pipeline/world.ts';
import { AUTO, STRAY } from '../../remedies/engine/stray.ts';
import { PagerWorld } from '../pagers/world.ts';
import { aFinding, attempt, open, propose, told } from './findings.ts';
import { awaitingApproval, SlackWorld } from './world.ts';

const GRACE = { unready: '0s', stranded: '0s', 'likely-gap': '0s', 'status-drift': '30d' };
const [sound, other] = [inPool('web', 'web-1'), inPool('web', 'web-2', { allocatable: aSizedNode().allocatable })];
const lost = { ...other, ready: { status: 'Unknown', since: LONG_AGO } };
const tainted = inPool('batch', 'batch-1', { taints: [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }] });

const withSound = (node, pod) => ({
  daemonSets: [agent],
  nodes: [sound, node],
  pods: [agentPod(sound, 'serving'), pod],
});
const LOST = withSound(lost, agentPod(lost, 'serving'));
const CRASHING = withSound(other, agentPod(other, 'crash-loop'));
const TAINTED = withSound(tainted, workloadOn(tainted));

async function after(minutes, view, settings = {}, prepare = async () => undefined) {
  const world = await SlackWorld.start({}, { grace: GRACE, ...settings });
  world.ports.api = { find: async () => ({ metadata: { uid: other.uid } }) };
  await prepare(world);
  world.set(view);
  await world.sweep();
  await world.pass(minutes * MINUTE_MS);
  return world;
}

const wholeText = ({ slack }) => slack.posted.map(textOf).join('\n');
const REFUSAL = /no remedy applies|[a-z]+-[a-z]+: |withheld|Held back|this deployment/;
const NOTHING_TO_DO = /no safe fix|has no other|will not fix|will change nothing|no remedy/;
const paused = (world) => impose(world, { kind: 'pause' });

test.each([
  ['a lost node', () => after(2, LOST), 'Needs a person. everynode has no safe fix for this.'],
  ['a crash loop', () => after(2, CRASHING), 'everynode has a fix, which waits for approval.'],
  ['a tainted pool', () => after(2, TAINTED), '\neverynode has no safe fix for this.'],
  ['observe mode', () => after(20, CRASHING, { mode: 'observe' }), 'everynode only observes this cluster'],
  ['a pause', () => after(20, CRASHING, {}, paused), 'will not fix this while sam has changes paused: a freeze'],
  [
    'a hands-off mark',
    () => after(2, { ...CRASHING, daemonSets: [{ ...agent, handsOff: true }] }),
    'is marked hands-off',
  ],
  [
    'a request that expired',
    () => after(20, CRASHING, { remedies: { approvalLasts: '5m' } }),
    'Needs a person. Nobody approved the fix in time',
  ],
  [
    'a fix that did not help',
    () => after(40, CRASHING, { remedies: { policies: { 'restart-pod': 'auto' } } }),
    "Needs a person. everynode's fix did not help",
  ],
  [
    'a cordon on offer, and no cure',
    () => after(2, CRASHING, { criticalDaemonSets: [agent.id], remedies: { policies: { 'restart-pod': 'off' } } }),
    'Needs a person. everynode can keep new workloads off the node once someone approves.',
  ],
])('the message for %s says what everynode is doing and what to do, and no refusal', async (_, play, status) => {
  const world = await play();
  const [message] = world.slack.messages;
  const buttons = buttonsOf(message, 'Approve').length;

  expect(textOf(message)).toContain(status);
  expect(textOf(message)).toMatch(buttons > 0 ? /\[Deny\][^]*\nBy hand: / : /\nNext: /);
  expect(textOf(message)).toMatch(/\nkubectl .* --context=test\n/);
  expect(wholeText(world)).not.toMatch(REFUSAL);
  expect(buttons > 0).toBe(/waits for approval|once someone approves/.test(status));
});

test('the refusals stay in the attempts and the events', async () => {
  const world = await after(2, CRASHING, {}, paused);

  expect(JSON.stringify(world.events)).toContain('sam paused all changes: a freeze');
  expect(await world.attempts(`${agent.id}@web-2`)).toMatchObject([{ refusals: [{ guard: 'paused' }] }]);
});

const giveUpOn = (world, { id }) =>
  new Collection(world.table, findingFormat).update(findingKey(id), (it) =>
    escalate(it, 'no remedy applies', world.now),
  );

test.each(['denied', 'expired', 'ineffective', 'failed', 'refused', 'verified'])(
  'nothing above a button or in its thread says that nothing can be done, though another attempt was %s',
  async (state) => {
    const world = await SlackWorld.start();
    const [hopeless, asked] = [aFinding(), aFinding({ node: 'worker-2' })];
    await open(world, [hopeless, asked]);
    await attempt(world, hopeless, { state });
    await giveUpOn(world, hopeless);
    await told(world, open, []);
    expect(textOf(world.slack.messages[0])).toMatch(NOTHING_TO_DO);

    await propose(world, asked);
    await told(world, open, []);
    expect(buttonsOf(world.slack.messages[0], 'Approve')).toHaveLength(1);
    expect(wholeText(world)).not.toMatch(NOTHING_TO_DO);
  },
);

test('a request says when a pause would hold its fix, before and after it is approved', async () => {
  const world = await awaitingApproval();
  await paused(world);
  await told(world, open, []);
  const [message] = world.slack.messages;
  expect(textOf(message)).toMatch(/waits until the pause by sam ends[^]*\[Approve\]/);

  await world.receive(world.slack.click(message, 'Approve'));
  await world.pass(MINUTE_MS);
  await told(world, open, []);
  expect(textOf(message)).toContain('Not done yet, because sam paused all changes: a freeze.');
  expect(textOf(message)).not.toContain('waits for approval');
});

test('a resolved incident says what was done, and leaves out what was held back on the way', async () => {
  const world = await SlackWorld.start({}, { remedies: AUTO });
  await impose(world, { kind: 'pause', until: world.now + 2 * MINUTE_MS });
  await world.strayPod();
  await world.pass(10 * MINUTE_MS);

  expect((await world.attempts(STRAY)).map(({ state }) => state)).toEqual(['refused', 'verified']);
  expect(wholeText(world)).toMatch(/✅ Resolved.*\nWas: .*\nDone and verified: evict-misscheduled\n/);
  expect(wholeText(world)).not.toMatch(REFUSAL);
});

test("a page calls for a person without the refusals, which the incident's event keeps", async () => {
  const world = await PagerWorld.start({ grace: GRACE, pagerduty: { secret: 'pagerduty' }, incidentEvents: {} });
  world.set(LOST);
  await world.sweep();
  await world.pass(MINUTE_MS);
  world.tick();
  await world.pass(MINUTE_MS);

  const [{ payload }] = world.pagerDuty.alerts;
  expect(payload.custom_details.escalation).toMatch(/^Needs a person: .* everynode findings --cluster test$/);
  expect(payload.custom_details.command).toBe('kubectl describe node/web-2 --context=test');
  expect(JSON.stringify(payload)).not.toContain('delete-node');
  const escalated = world.events.find((event) => event['detail-type'] === 'Incident Escalated');
  expect(escalated.detail.incident.escalation).toContain('delete-node: ');
});
