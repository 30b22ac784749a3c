import { SQS } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../eventually.ts';
import { Workspace } from '../workspace.ts';
import { prepareMoto } from './moto.ts';
import { Queue, queueArn } from './queues.ts';
import { createRunner } from './runner.ts';

const HANDLER = `
  export async function handler({ Records }) {
    for (const { body, attributes } of Records) {
      const delivery = Number(attributes.ApproximateReceiveCount);
      console.log(JSON.stringify({ body, delivery, greeting: process.env.GREETING }));
      if (body === 'hangs once' && delivery === 1) await new Promise(() => {});
      if (body === 'throws once' && delivery === 1) throw new Error('the first delivery');
    }
    const poisoned = Records.filter(({ body }) => body === 'poison');
    return { batchItemFailures: poisoned.map(({ messageId }) => ({ itemIdentifier: messageId })) };
  }`;

const workspace = new Workspace();
let runner, echo, work, dead;

beforeAll(async () => {
  const moto = await prepareMoto(workspace);
  await moto.start();
  [work, dead] = [new Queue(moto, 'work'), new Queue(moto, 'dead')];
  await dead.create();
  const RedrivePolicy = JSON.stringify({ deadLetterTargetArn: queueArn('dead'), maxReceiveCount: 2 });
  await new SQS(moto.clientConfig).createQueue({ QueueName: 'work', Attributes: { RedrivePolicy } });

  workspace.write('index.mjs', HANDLER);
  const code = { folder: workspace.folder, handler: 'index.handler' };
  runner = createRunner(workspace, moto, {
    functions: [{ logicalId: 'Echo', ...code, timeoutMs: 60_000, memoryMb: 128, env: { GREETING: 'declared' } }],
    mappings: [{ functionId: 'Echo', queue: 'work', batchSize: 10, reportsFailures: true, concurrency: 2 }],
    schedules: [{ queue: 'work', input: 'scheduled' }],
  });
  runner.start();
  echo = runner.lambda('echo');
});
afterAll(() => workspace.close());

const deliveriesOf = (body) => echo.logs.filter((line) => line.body === body);

test('only the failed message of a batch is retried, and then becomes a dead letter', async () => {
  await echo.pause();
  await Promise.all([work.send('poison'), work.send('wholesome')]);
  expect(await work.depth()).toMatchObject({ visible: 2 });

  echo.resume();
  await runner.idle();

  expect(await dead.read()).toEqual(['poison']);
  expect([deliveriesOf('poison').length, deliveriesOf('wholesome').length]).toEqual([2, 1]);
});

test('a batch whose handler throws is delivered again', async () => {
  await work.send('throws once');
  await runner.idle();

  expect(deliveriesOf('throws once')).toHaveLength(2);
  expect(echo.logs).toContainEqual(expect.objectContaining({ error: expect.stringContaining('the first delivery') }));
});

test('a batch whose worker is killed is delivered again', async () => {
  await work.send('hangs once');
  await eventually('the worker hangs', () => deliveriesOf('hangs once')[0]);

  await echo.kill();
  await runner.idle();

  expect(deliveriesOf('hangs once')).toHaveLength(2);
});

test('a schedule sends its input, and extra variables override the declared ones', async () => {
  await runner.fireSchedules();
  await runner.idle();
  await echo.setEnvironment({ GREETING: 'extra' });
  await runner.fireSchedules();
  await runner.idle();

  expect(deliveriesOf('scheduled').map(({ greeting }) => greeting)).toEqual(['declared', 'extra']);
});
