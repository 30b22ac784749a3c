import { expect, test } from '@jest/globals';
import { ROLE } from '../notify/hooks/automation.ts';
import { example } from '../notify/hooks/examples.ts';
import { synthesize } from './synthesize.ts';

const { hook: remedy } = example('restart-kubelet');
const when = { events: ['Finding Escalated'], causes: ['no-room'], severities: ['critical'] };
const hooks = [
  { name: 'pager', when, webhook: { url: 'https://pager.example/in', secret: 'pager-key' }, tries: 7 },
  { name: 'collect-ec2-logs-19', ssm: { document: 'AWSSupport-CollectEKSInstanceLogs', role: ROLE } },
  remedy,
];

const resourcesFor = (fields) =>
  Object.entries(synthesize({ cluster: 'c'.repeat(40), mode: 'enforce', ...fields }).template.Resources);

const resources = resourcesFor({ hooks });

const find = (type, id, among = resources) =>
  among.filter(([name, { Type }]) => Type === type && id.test(name)).map(([, { Properties }]) => Properties);
const grantsOf = (id, among) =>
  find('AWS::IAM::Policy', id, among).flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
const textOf = (value) => JSON.stringify(value);

test('each listener has its own rule, queues and function, and a remedy has none', () => {
  expect(find('AWS::Events::Rule', /EventsFor/).map(({ EventPattern }) => EventPattern)).toEqual([
    {
      source: ['everynode.evaluate', 'everynode.remediate'],
      'detail-type': ['Finding Escalated'],
      detail: { $or: [{ finding: { cause: ['no-room'], severity: ['critical'] } }, { earlier: [{ exists: true }] }] },
    },
    { source: ['everynode.evaluate', 'everynode.remediate'] },
  ]);
  expect(find('AWS::Lambda::Function', /Hook/)).toHaveLength(2);
  expect(find('AWS::SQS::Queue', /Hook/).map(({ RedrivePolicy }) => RedrivePolicy?.maxReceiveCount)).toEqual([
    ...[undefined, 7],
    ...[undefined, 30],
  ]);
});

test('a listener can be limited to some endings', () => {
  const served = resourcesFor({ hooks: [{ ...hooks[0], when: { endings: ['served'] } }] });

  expect(find('AWS::Events::Rule', /EventsFor/, served)).toMatchObject([
    { EventPattern: { detail: { finding: { ending: ['served'] } } } },
  ]);
});

test('its endings also apply to a finding that no longer matches its other filters', () => {
  const served = resourcesFor({ hooks: [{ ...hooks[0], when: { severities: ['critical'], endings: ['served'] } }] });

  expect(find('AWS::Events::Rule', /EventsFor/, served)[0].EventPattern.detail.$or).toEqual([
    { finding: { severity: ['critical'], ending: ['served'] } },
    { finding: { ending: ['served'] }, earlier: [{ exists: true }] },
  ]);
});

test('the longest names of a cluster and a hook still make the name of a queue', () => {
  expect(Math.max(...find('AWS::SQS::Queue', /Hook/).map(({ QueueName }) => QueueName.length))).toBe(80);
});

test('a listener may reach its own secret or document, and not the table, the bus or the cluster', () => {
  const [pager, collect] = [/Hookpager/, /Hookcollect/].map((id) => textOf(grantsOf(id)));

  expect(pager).toContain('secret:pager-key-??????');
  expect(pager).not.toMatch(/"(ssm|dynamodb|events|eks|iam):/);
  expect(collect).toContain('::document/AWSSupport-CollectEKSInstanceLogs');
  expect(collect).not.toMatch(/"(secretsmanager|dynamodb|events|eks):|restart-kubelet|everynode-runbooks/);
});

test('remediate may start one version of a remedy’s document, and pass its role to SSM alone', () => {
  const grants = grantsOf(/Remediate/);

  expect(grants.filter((grant) => textOf(grant).includes(':document/'))).toMatchObject([
    { Condition: { 'ForAnyValue:StringEquals': { 'ssm:DocumentVersion': ['1'] } } },
  ]);
  expect(textOf(grants)).toContain(':document/everynode-restart-kubelet"');
  expect(grants.filter(({ Action }) => Action === 'iam:PassRole')).toMatchObject([
    { Resource: remedy.ssm.role, Condition: { StringEquals: { 'iam:PassedToService': 'ssm.amazonaws.com' } } },
  ]);
});

test.each([
  { story: 'without hooks', fields: {} },
  { story: 'in observe mode', fields: { hooks: [remedy], mode: 'observe' } },
  { story: 'while run-hook is off', fields: { hooks: [remedy], remedies: { policies: { 'run-hook': 'off' } } } },
])('$story nothing exists that could run a remedy', ({ fields }) => {
  expect(textOf(resourcesFor(fields))).not.toMatch(/StartAutomationExecution|iam:PassRole|EVERYNODE_HOOK/);
});
