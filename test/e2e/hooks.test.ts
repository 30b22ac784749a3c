import { EventBridge } from '@aws-sdk/client-eventbridge';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { names } from '../../lib/base/names.ts';
import { daemonSetManifest } from '../builders/manifests.ts';
import { eventually, schedulerLosesNode, startLab } from '../lab/index.ts';
import { aDocument, Automation, ROLE } from '../notify/hooks/automation.ts';
import { example } from '../notify/hooks/examples.ts';
import { never, Receiver } from '../notify/hooks/receiver.ts';
import { fitsPublishedSchema } from '../package/published-schema.ts';
import { BRIEF_GRACES } from './faults.ts';
import { recordsOf } from './records.ts';

// One fault runs through these tests, in order: the scheduler has lost a node, and no nudge can bring it back.
const ID = 'default/agent@unseen';
const INSTANCE = 'i-0123456789abcdef0';
const scheduler = example('restart-scheduler');
const agent = daemonSetManifest('agent');

let lab, records, receiver, automation, loss;

const hooksTo = (receiver) => [
  { name: 'everything', webhook: receiver.at('/everything') },
  { name: 'hangs', webhook: receiver.at('/hangs', { timeout: '30s' }) },
  { name: 'down', when: { events: ['Finding Resolved'] }, webhook: receiver.at('/down'), tries: 2 },
  { name: 'critical', when: { severities: ['critical'] }, webhook: receiver.at('/critical') },
  {
    name: 'collect',
    when: { events: ['Finding Opened'], rules: ['unscheduled'] },
    ssm: { document: 'collect-logs', role: ROLE },
    parameters: { InstanceId: '${instanceId}' },
  },
  scheduler.hook,
];

beforeAll(async () => {
  receiver = await Receiver.start();
  receiver.replies['/hangs'] = never;
  receiver.replies['/down'] = () => 503;
  receiver.replies['/everything'] = () => (receiver.on('/everything').length === 1 ? 500 : 200);
  automation = await Automation.start({ ...scheduler.documents, 'collect-logs': aDocument('InstanceId') });

  const remedies = { verifyEvery: '1s', verifyNudgeWithin: '1s', attemptLimit: 1, policies: { 'bind-pod': 'off' } };
  const ssm = { AWS_ENDPOINT_URL_SSM: automation.endpoint };
  lab = await startLab({
    nodes: ['seen'],
    settings: { mode: 'enforce', grace: BRIEF_GRACES, remedies, hooks: hooksTo(receiver) },
    secrets: { receiver: JSON.stringify({ key: receiver.key }) },
    environment: { remediate: ssm, hookcollect: ssm },
  });
  records = recordsOf(lab);
  loss = await schedulerLosesNode(lab.cluster, 'unseen', { incurable: true, providerID: `aws:///zone/${INSTANCE}` });
  await lab.cluster.apply(agent);
});
afterAll(() => Promise.all([lab?.stop(), receiver?.close(), automation?.close()]));

const restarts = () => automation.of(scheduler.hook.ssm.document);

test('when the nudge has not helped, the hook is proposed with its exact parameters', async () => {
  const { changes } = await records.attemptThatIs('proposed', ID, 'run-hook');

  expect(changes).toEqual([
    'run the hook restart-scheduler: start version 1 of the SSM document everynode-restart-scheduler with Cluster=lab',
  ]);
});

test('events that claim its approval run no remedy, and a repeated one starts no second execution', async () => {
  const opened = await records.announced(ID, 'Finding Opened');
  const asked = await records.announced(ID, 'Attempt Proposed');
  const claims = { ...asked, eventId: 'claimed', attempt: { ...asked.attempt, state: 'approved' } };
  const entry = (DetailType, detail) => ({
    EventBusName: names.bus('lab'),
    Source: 'everynode.remediate',
    DetailType,
    Detail: JSON.stringify(detail),
  });
  const Entries = [entry('Attempt Approved', claims), entry('Finding Opened', opened)];
  await new EventBridge(lab.moto.clientConfig).putEvents({ Entries });

  const calls = () => lab.lambda('hookcollect').logs.filter(({ message }) => message === 'hook called');
  await eventually('the repeat is handled', () => calls().length >= 2);
  await eventually('the claim is handled', () => receiver.deliveries.some(({ raw }) => raw.includes('"claimed"')));
  expect(automation.of('collect-logs')).toMatchObject([{ Parameters: { InstanceId: [INSTANCE] } }]);
  expect(restarts()).toEqual([]);
  expect((await records.attempts(ID)).at(-1).state).toBe('proposed');
});

test('once approved, the runbook restarts the scheduler, and the cure is verified', async () => {
  automation.onStart = () => (loss.stop(), lab.cluster.scheduler.restart());
  const { approval } = await records.attemptThatIs('proposed', ID, 'run-hook');

  expect(await lab.everynode('approve', approval.id, '--cluster', 'lab')).toMatchObject({ status: 0 });

  await records.attemptThatIs('verified', ID, 'run-hook');
  await records.announced(ID, 'Finding Resolved');
  expect(await lab.cluster.readyPods(agent, 'unseen')).toHaveLength(1);
  expect(restarts()).toMatchObject([{ DocumentVersion: '1', Parameters: { Cluster: ['lab'] } }]);
});

test('a receiver gets every event, signed, although it failed once and another hook hangs', async () => {
  const accepted = () => receiver.on('/everything').filter(({ status }) => status === 200);
  const announced = (await records.eventsAbout(ID)).map(({ detail }) => detail.eventId);

  await eventually('all are accepted', () => {
    expect(accepted().map(({ body }) => body.data.eventId)).toEqual(expect.arrayContaining(announced));
    return true;
  });
  const [failed] = receiver.on('/everything');
  expect(accepted().map(({ headers }) => headers['webhook-id'])).toContain(failed.headers['webhook-id']);
  expect(receiver.on('/hangs').length).toBeGreaterThan(0);
  expect(receiver.on('/critical')).toEqual([]);
  expect(receiver.violations).toEqual([]);
});

test('what a receiver never accepts ends in that hook’s dead-letter queue', async () => {
  const letters = [];

  // `evaluate` and `remediate` may both publish the event, and each copy has its own tries.
  await eventually('each copy is a dead letter after two tries', async () => {
    letters.push(...(await lab.deadLetters('hook-down').take()));
    expect(receiver.on('/down')).toHaveLength(2 * letters.length);
    return letters.length > 0;
  });

  expect(JSON.parse(letters[0]).detail).toMatchObject({ state: 'resolved', finding: { id: ID } });
});

test('a hook hears the end of a finding that once matched its filters, and of no other', async () => {
  const resolved = await records.announced(ID, 'Finding Resolved');
  const Entries = ['info', 'critical'].map((severity) => ({
    EventBusName: names.bus('lab'),
    Source: 'everynode.evaluate',
    DetailType: 'Finding Resolved',
    Detail: JSON.stringify({ ...resolved, eventId: `was-${severity}`, earlier: [`unscheduled/no-room/${severity}`] }),
  }));
  await new EventBridge(lab.moto.clientConfig).putEvents({ Entries });

  await eventually('the hook is called', () => receiver.on('/critical').length > 0);
  await eventually('both are handled', async () => {
    const { visible, inFlight } = await lab.queue('hook-critical').depth();
    return visible + inFlight === 0;
  });
  expect(receiver.on('/critical').map(({ body }) => body.data.eventId)).toEqual(['was-critical']);
});

test('the events fit the published schema, and the key is in no event or log', async () => {
  const events = (await lab.events()).filter(({ source }) => source !== 'everynode.forwarder');

  expect(events.length).toBeGreaterThan(8);
  expect(events.filter((event) => !fitsPublishedSchema(event))).toEqual([]);
  expect(JSON.stringify([events, lab.functions.map(({ logs }) => logs)])).not.toContain(receiver.key.slice(6));
});
