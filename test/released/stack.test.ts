import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { App, Stack } from 'aws-cdk-lib';
import { parse } from 'yaml';
import * as exported from '../../infra/index.ts';
import { UNBUNDLED } from '../infra/synthesize.ts';
import { ROOT, run } from '../support/run.ts';
import { lossesIn } from './losses.ts';
import { recorded, V1 } from './recordings.ts';

const TEMPLATE = 'everynode-prod.template.json';

/** For each resource that holds data, the properties whose change makes CloudFormation replace it. */
const REPLACED_BY = {
  'AWS::DynamoDB::Table': ['TableName', 'KeySchema', 'LocalSecondaryIndexes', 'ImportSourceSpecification'],
  'AWS::SQS::Queue': ['QueueName', 'FifoQueue'],
  'AWS::Events::EventBus': ['Name', 'EventSourceName'],
};

const folder = mkdtempSync(join(tmpdir(), 'everynode-released-'));
const read = (...path) => readFileSync(join(...path), 'utf8');
afterAll(() => rmSync(folder, { recursive: true }));

const settingsFileOf = (kind) => join(V1, 'settings', `${kind}.yaml`);

/** Someone's own CDK app, written against the release. */
function synthesizeUserApp(kind) {
  const app = new App({ outdir: join(folder, kind), context: UNBUNDLED });
  const settings = parse(read(settingsFileOf(kind)));
  const construct = new exported.Everynode(new Stack(app, 'everynode-prod'), 'Everynode', { settings });
  app.synth();
  return { values: Object.keys(exported), members: construct.bus.eventBusArn && ['bus'] };
}

async function synthesizeOurApp(kind) {
  const context = JSON.stringify({ ...UNBUNDLED, settings: settingsFileOf(kind) });
  const env = { CDK_OUTDIR: join(folder, kind), CDK_CONTEXT_JSON: context, CDK_VALIDATION: 'false' };
  const { status, stderr } = await run([process.execPath, 'infra/app.ts'], { env });
  if (status !== 0) throw new Error(stderr);
}

let seenByUserApp;
beforeAll(async () => {
  seenByUserApp = synthesizeUserApp('with-eks');
  await synthesizeOurApp('without-eks');
});

test('the package keeps its entry points and exports, and the construct its props and members', () => {
  const today = {
    ...seenByUserApp,
    manifest: JSON.parse(read(ROOT, 'package.json')),
    // Types leave nothing to look at when the code runs.
    types: read(ROOT, 'infra', 'index.ts').match(/\w+(?=\s*[,}])/g),
    props: /interface EverynodeProps \{(.*?)\n\}/s.exec(read(ROOT, 'infra', 'everynode.ts'))[1].match(/\w+(?=\??:)/g),
  };

  expect(lossesIn(recorded('package-api.json'), today)).toEqual([]);
});

describe.each(['without-eks', 'with-eks'])('the stack %s', (kind) => {
  const released = recorded(`templates/${kind}/${TEMPLATE}`).Resources;
  const today = () => JSON.parse(read(folder, kind, TEMPLATE)).Resources;
  const ids = Object.keys(released).filter((id) => released[id].Type in REPLACED_BY);

  test('replaces neither the table, nor a queue, nor the bus', () => {
    const identityOf = ({ Type, Condition, Properties } = {}) => ({
      Type,
      Condition,
      ...Object.fromEntries(REPLACED_BY[Type]?.map((name) => [name, Properties[name]]) ?? []),
    });
    const identitiesIn = (resources) => Object.fromEntries(ids.map((id) => [id, identityOf(resources[id])]));

    expect(identitiesIn(today())).toEqual(identitiesIn(released));
  });

  test('keeps the types of the table’s keys, and the attribute by which items expire', () => {
    const id = ids.find((each) => released[each].Type === 'AWS::DynamoDB::Table');
    const { AttributeDefinitions, TimeToLiveSpecification } = released[id].Properties;

    expect(lossesIn({ AttributeDefinitions, TimeToLiveSpecification }, today()[id]?.Properties)).toEqual([]);
  });
});
