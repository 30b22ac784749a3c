import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Everynode } from '../../infra/everynode.ts';
import { LAB_SLACK } from '../lab/slack/index.ts';

const outdir = mkdtempSync(join(tmpdir(), 'everynode-slack-'));
afterAll(() => rmSync(outdir, { recursive: true }));

function templateFor(slack) {
  const stack = new Stack(new App({ outdir, context: { 'aws:cdk:bundling-stacks': [] } }), 'Test');
  new Everynode(stack, 'Everynode', { settings: { version: 1, cluster: 'prod', mode: 'enforce', slack } });
  return Template.fromStack(stack);
}

const withButtons = templateFor(LAB_SLACK);
const idsOf = (template, type) => Object.keys(template.findResources(type));

/** Each grant but logging, as its actions and the partitions, secret or queue that they are limited to. */
function grantsOf(name) {
  const [, policy] = Object.entries(withButtons.findResources('AWS::IAM::Policy')).find(([id]) => id.includes(name));
  return policy.Properties.PolicyDocument.Statement.map(({ Action, Resource, Condition }) => {
    const partitions = Condition?.['ForAllValues:StringEquals']['dynamodb:LeadingKeys'];
    const named = /secret:[^"]+|[A-Z][a-z]+Queue/.exec(JSON.stringify(Resource));
    return `${[Action].flat().sort().join(' ')} on ${partitions ?? named}`;
  }).filter((grant) => !grant.startsWith('logs:'));
}

test('the function and the URL for clicks exist only when approvals are configured', () => {
  const [without, messagesOnly] = [undefined, { ...LAB_SLACK, approvals: undefined }].map(templateFor);
  const ours = (template) =>
    idsOf(template, 'AWS::Lambda::Function').flatMap((id) => id.match(/Notify|Approvals/) ?? []);

  expect([without, messagesOnly, withButtons].map(ours)).toEqual([[], ['Notify'], ['Notify', 'Approvals']]);
  expect([without, messagesOnly, withButtons].map((each) => idsOf(each, 'AWS::Lambda::Url'))).toEqual([
    [],
    [],
    [expect.stringContaining('Approvals')],
  ]);
});

test('the public may invoke that function through its URL, and in no other way', () => {
  const permissions = Object.values(withButtons.findResources('AWS::Lambda::Permission'));

  expect(permissions.map(({ Properties }) => Properties)).toMatchObject([
    { Action: 'lambda:InvokeFunctionUrl', FunctionUrlAuthType: 'NONE' },
    { Action: 'lambda:InvokeFunction', InvokedViaFunctionUrl: true },
  ]);
});

test('notify can read what happened, and can neither approve nor reach the cluster', () => {
  expect(grantsOf('Notify')).toEqual([
    expect.stringMatching(/^(sqs:\w+ )+on NotifyQueue$/),
    'secretsmanager:GetSecretValue on secret:slack-bot-??????',
    'sqs:GetQueueUrl sqs:SendMessage on NotifyQueue',
    'dynamodb:GetItem dynamodb:Query on findings,attempts,approvals,controls,notices',
    'dynamodb:PutItem on notices',
  ]);
});

test('approvals can record a decision and queue a job, and nothing else', () => {
  expect(grantsOf('Approvals')).toEqual([
    'secretsmanager:GetSecretValue on secret:slack-signing-??????',
    'sqs:GetQueueUrl sqs:SendMessage on RemediateQueue',
    'dynamodb:GetItem dynamodb:Query on approvals',
    'dynamodb:PutItem on approvals',
  ]);
});
