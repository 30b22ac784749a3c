import { expect, test } from '@jest/globals';
import { LONGEST_CLOCK_SKEW_MS } from '../../lib/pipeline/decisions.ts';
import { resourcesOf } from '../lab/aws/template.ts';
import { features, kinds } from './kinds.ts';
import { propertiesOf, synthesize, templateOf } from './synthesize.ts';

const { template } = synthesize({ ...features, pagerduty: { secret: 'pager' }, pipeline: { sweepEvery: '7m' } });
const all = (type) => resourcesOf(template, type).map(([, properties]) => properties);

test('every queue that is consumed has a dead-letter queue, and fails record by record', () => {
  const mappings = all('AWS::Lambda::EventSourceMapping');

  expect(new Set(mappings.map((each) => `${each.FunctionResponseTypes}`))).toEqual(
    new Set(['ReportBatchItemFailures']),
  );
  expect(all('AWS::SQS::Queue').filter(({ RedrivePolicy }) => RedrivePolicy)).toHaveLength(mappings.length);
});

test('ten minutes of throttling make no dead letter', () => {
  const queues = [template, templateOf(kinds['any cluster, behind a Slack receiver'])]
    .flatMap((each) => propertiesOf(each, 'AWS::SQS::Queue'))
    .filter(({ RedrivePolicy }) => RedrivePolicy);

  expect(queues.map(({ QueueName }) => QueueName)).toContain('everynode-prod_clicks');
  expect(queues.filter((each) => each.VisibilityTimeout * each.RedrivePolicy.maxReceiveCount < 600)).toEqual([]);
});

test('a decision becomes a dead letter so late that no tolerated clock hides its redrive', () => {
  const queue = all('AWS::SQS::Queue').find(({ QueueName }) => QueueName === 'everynode-prod_decisions');

  expect(queue.VisibilityTimeout * queue.RedrivePolicy.maxReceiveCount * 1000).toBeGreaterThanOrEqual(
    2 * LONGEST_CLOCK_SKEW_MS,
  );
});

test('Lambda is told not to cut our chains of delayed messages, which no emulator would show', () => {
  expect(new Set(all('AWS::Lambda::Function').map(({ RecursiveLoop }) => RecursiveLoop))).toEqual(new Set(['Allow']));
});

test('the sweep follows the settings, and only the forwarder’s events become hints', () => {
  expect(all('AWS::Events::Rule').filter(({ Targets }) => /EvaluateQueue/.test(JSON.stringify(Targets)))).toMatchObject(
    [{ EventPattern: { source: ['everynode.forwarder'] } }, { ScheduleExpression: 'rate(7 minutes)' }],
  );
});
