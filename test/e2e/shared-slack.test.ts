import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ACCOUNT, REGION, SENDER } from '../lab/aws/moto.ts';
import { eventually, startLab, type Lab } from '../lab/index.ts';
import { APPROVER, BEHIND_RECEIVER, buttonsOf, clickOn, SlackStandIn, textOf } from '../lab/slack/index.ts';
import { startReceiver } from '../lab/slack/receiver.ts';
import { Workspace } from '../lab/workspace.ts';
import { BRIEF_GRACES, misscheduledPods, uidsOf } from './faults.ts';

// Two clusters of one name, each with a request about the same DaemonSet and node. The tests are one story, in order.

const EAST = `${ACCOUNT}/${REGION}/lab`;
const WEST = '222222222222/us-west-2/lab';
const UNDEPLOYED = '333333333333/eu-west-1/staging';
const WEST_APPROVER = 'U0WEST';

const workspace = new Workspace();
const labs: Lab[] = [];
let slack, receiver, east, west;

async function clusterWithRequest(address, channel, approver, environment = {}) {
  const approvals = { ...BEHIND_RECEIVER.approvals, approvers: [approver] };
  const settings = {
    mode: 'enforce',
    grace: BRIEF_GRACES,
    remedies: { verifyEvery: '1s' },
    slack: { ...BEHIND_RECEIVER, channel, approvals },
  };
  const secrets = { [approvals.secret]: (await receiver.clickKey(address)).stdout };
  const lab = await startLab({ nodes: [], settings, slack, secrets, environment });
  labs.push(lab);
  receiver.connect(address, (body) => lab.queue('clicks').send(body));

  const fault = await misscheduledPods(lab.cluster, 'proxy');
  const message = await eventually(`${address} asks`, () =>
    slack.messages.find((each) => each.channel === channel && buttonsOf(each, 'Approve').length > 0),
  );
  const [button] = buttonsOf(message, 'Approve');
  return { lab, message, button, request: button.value.split(' ')[1], ...fault };
}

beforeAll(async () => {
  slack = await SlackStandIn.start();
  receiver = await startReceiver(workspace, slack.origin, [EAST, WEST, UNDEPLOYED]);
  // Every lab deploys to the same account and region, so the second is told that it is elsewhere.
  const elsewhere = { EVERYNODE_ADDRESS: WEST };
  [east, west] = await Promise.all([
    clusterWithRequest(EAST, '#east', APPROVER),
    clusterWithRequest(WEST, '#west', WEST_APPROVER, { notify: elsewhere, approvals: elsewhere }),
  ]);
}, 300_000);
afterAll(() => Promise.all([...labs.map((lab) => lab.stop()), workspace.close(), slack?.close()]));

async function answerTo(click) {
  const count = slack.answers.length;
  expect(await receiver.sendClick(click)).toBe(200);
  return eventually('the person is answered', () => slack.answers[count]);
}

const clickWith = (value) => clickOn({ ...east.button, value }, { responseUrl: `${slack.origin}/actions/1` });

async function expectStillAsking({ lab, request, daemonSet, pods }) {
  await lab.idle();
  const { approvals } = JSON.parse((await lab.everynode('findings', '--cluster', 'lab', '-o', 'json')).stdout);
  expect(approvals).toMatchObject([{ id: request, state: 'pending' }]);
  expect(uidsOf(await lab.cluster.podsOf(daemonSet))).toEqual(uidsOf(pods));
}

test('each cluster decides who may approve, and knows only its own requests', async () => {
  expect(east.id).toBe(west.id);
  expect(await answerTo(slack.click(west.message, 'Approve'))).toContain('you are not among the approvers');
  expect(await answerTo(clickWith(`${EAST} ${west.request}`))).toContain('there is no such request');
  expect(await receiver.sendClick(slack.click(east.message, 'Approve', { signingSecret: 'another-app' }))).toBe(401);
});

test('the person is told of a queue that is missing, or whose region does not answer', async () => {
  const click = clickWith(`${UNDEPLOYED} ${east.request}`);
  expect(await answerTo(click)).toContain(`could not be passed to ${UNDEPLOYED}`);

  receiver.connect(UNDEPLOYED, () => new Promise(() => undefined));
  expect(await answerTo(click)).toContain(`could not be passed to ${UNDEPLOYED}`);
});

test('a click for one cluster is carried out there, and does nothing in the other', async () => {
  const handledInWest = west.lab.lambda('approvals').logs.length;

  expect(await answerTo(slack.click(east.message, 'Approve'))).toContain(`You approved this in ${EAST}`);
  await eventually('Slack shows it resolved', () => textOf(east.message).includes('✅ Resolved'));

  expect(await east.lab.cluster.podsOf(east.daemonSet)).toEqual([]);
  await expectStillAsking(west);
  expect(west.lab.lambda('approvals').logs).toHaveLength(handledInWest);
});

test('`deny --reason` reaches Slack, and `history` has the reason, the operator and the time', async () => {
  const { lab, request, message, id } = west;
  const run = (...args) => lab.everynode(...args, '--cluster', 'lab');
  const reason = 'The <database> team & I need it until "Monday"';
  const before = Math.floor(Date.now() / 1000) * 1000;
  expect(await run('deny', request, '--reason', reason)).toMatchObject({ status: 0, stderr: '' });
  const after = Date.now();
  await eventually('the thread has the reason', () => slack.threadOf(message).map(textOf).join().includes(reason));

  const [table, json] = await Promise.all([run('history', id), run('history', id, '-o', 'json')]);
  const [{ state, at, approval }] = JSON.parse(json.stdout).attempts;
  expect([state, at]).toEqual(['denied', approval.decidedAt]);
  expect(Date.parse(at)).toBeGreaterThanOrEqual(before);
  expect(Date.parse(at)).toBeLessThanOrEqual(after);
  expect(table.stdout).toMatch(new RegExp(`denied +aws:${SENDER} .*${reason}.*decided at ${at}`));
  expect(uidsOf(await lab.cluster.podsOf(west.daemonSet))).toEqual(uidsOf(west.pods));
});

test('`click-key` gives no key for a mistyped address', async () => {
  expect(await receiver.clickKey('lab')).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(EAST),
  });
});
