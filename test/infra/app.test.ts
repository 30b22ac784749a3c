import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { run } from '../support/run.ts';

const folder = mkdtempSync(join(tmpdir(), 'everynode-synth-'));
afterAll(() => rmSync(folder, { recursive: true }));

function synthesize(settings) {
  const file = join(folder, 'settings.json');
  writeFileSync(file, JSON.stringify({ version: 1, cluster: 'prod', ...settings }));
  const env = { CDK_OUTDIR: join(folder, 'out'), CDK_CONTEXT_JSON: JSON.stringify({ settings: file }) };
  return run([process.execPath, 'infra/app.ts'], { env });
}

let resources;
const all = (type) => resources.filter(({ Type }) => Type === type).map(({ Properties }) => Properties);

beforeAll(async () => {
  const { status, stderr } = await synthesize({ pipeline: { sweepEvery: '7m' } });
  if (status !== 0) throw new Error(stderr);
  const template = readFileSync(join(folder, 'out', 'everynode-prod.template.json'), 'utf8');
  resources = Object.values(JSON.parse(template).Resources);
}, 120_000);

test('every queue that is consumed has a dead-letter queue, and fails record by record', () => {
  const mappings = all('AWS::Lambda::EventSourceMapping');

  expect(mappings.map(({ FunctionResponseTypes }) => FunctionResponseTypes)).toEqual([
    ['ReportBatchItemFailures'],
    ['ReportBatchItemFailures'],
  ]);
  expect(all('AWS::SQS::Queue').filter(({ RedrivePolicy }) => RedrivePolicy)).toHaveLength(mappings.length);
});

test('Lambda is told not to cut our chains of delayed messages, which no emulator would show', () => {
  expect(all('AWS::Lambda::Function').map(({ RecursiveLoop }) => RecursiveLoop)).toEqual(['Allow', 'Allow']);
});

test('the sweep follows the settings, and only the forwarder’s events become hints', () => {
  expect(all('AWS::Events::Rule')).toMatchObject([
    { EventPattern: { source: ['everynode.forwarder'] } },
    { ScheduleExpression: 'rate(7 minutes)' },
  ]);
});

test('bad settings stop the synth with the field’s path and what is allowed', async () => {
  const { status, stderr } = await synthesize({ mode: 'repair' });

  expect(status).toBe(2);
  expect(stderr).toMatch(/mode: .*"observe"\|"enforce"/);
}, 120_000);
