import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormationClient, DescribeStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { EventBridgeClient, ListTargetsByRuleCommand } from '@aws-sdk/client-eventbridge';
import { COMPILE_CACHE, ROOT } from '../../support/run.ts';
import type { Workspace } from '../workspace.ts';
import { PSEUDO_PARAMETERS } from './intrinsics.ts';
import { ACCOUNT, type Moto, REGION } from './moto.ts';
import { MAPPING, resourcesOf, type Template, type Wiring, wiringOf } from './template.ts';

// moto skips kinds that it does not know, and the lab does without those.
const NEEDED = /^AWS::(SQS::Queue|DynamoDB::(Global)?Table|Events::(EventBus|Rule)|Lambda::Function)$/;

export const cdkEnvironment = (workspace: Workspace, moto: Moto) => ({
  ...moto.env,
  // Whatever HOME says, the CDK would otherwise remember the account of the lab's key in the user's own folder.
  CDK_HOME: workspace.path('.cdk'),
  CDK_S3_FORCE_PATH_STYLE: 'true',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: 'true',
  NODE_COMPILE_CACHE: COMPILE_CACHE,
});

export function cdk(workspace: Workspace, moto: Moto, args: string[], cwd = workspace.folder): Promise<string> {
  return workspace.output({ command: ['cdk', ...args, '--no-notices'], env: cdkEnvironment(workspace, moto), cwd });
}

// moto fails on a dashboard of alarms, which it does not create. It has no function URLs either, and fails on an output
// that names one.
const DETACHED = ['AWS::CloudWatch::Dashboard', 'AWS::Lambda::Url', 'AWS::Lambda::Permission'];
// LocalStack's mappings would take messages from the lab's own pollers.
if (process.env.LAB_LOCALSTACK) DETACHED.push(MAPPING);

function detachUnsupported(file: string): Template {
  const template = JSON.parse(readFileSync(file, 'utf8')) as Template;
  const others = Object.entries(template.Resources).filter(([, { Type }]) => !DETACHED.includes(Type));
  writeFileSync(file, JSON.stringify({ ...template, Resources: Object.fromEntries(others), Outputs: {} }));
  return template;
}

/** moto can report success although a resource crashed. Returns each resource's physical ID. */
async function checkDeployed(moto: Moto, stack: string, template: Template): Promise<Map<string, string>> {
  const { StackResources = [] } = await new CloudFormationClient(moto.clientConfig).send(
    new DescribeStackResourcesCommand({ StackName: stack }),
  );
  const ids = new Map(StackResources.map((made) => [made.LogicalResourceId!, made.PhysicalResourceId!]));
  const lacking = Object.entries(template.Resources).filter(([id, { Type }]) => NEEDED.test(Type) && !ids.has(id));
  if (lacking.length > 0) throw new Error(`moto did not create ${lacking.map(([id]) => id).join(', ')}`);

  const events = new EventBridgeClient(moto.clientConfig);
  for (const [id, { EventBusName, Targets }] of resourcesOf(template, 'AWS::Events::Rule')) {
    // The ID of a rule on a bus of its own may begin with that bus's name.
    const Rule = ids.get(id)?.split('|').at(-1);
    const found = await events.send(new ListTargetsByRuleCommand({ Rule, EventBusName }));
    if (found.Targets?.length !== Targets.length) throw new Error(`moto did not create the targets of ${id}`);
  }
  return ids;
}

/** Starts moto, and puts the stack on it with the real CDK. */
export async function deploy(workspace: Workspace, moto: Moto, stack: string, settingsFile: string): Promise<Wiring> {
  const assembly = workspace.path('cdk.out');
  // The CDK's own checks of a template take longer than the rest of a synthesis. `test:release` runs them.
  const synth = ['synth', '--quiet', '--no-validation', '-c', `settings=${settingsFile}`, '--output', assembly];
  await moto.start();
  await Promise.all([
    cdk(workspace, moto, ['bootstrap', `aws://${ACCOUNT}/${REGION}`]),
    cdk(workspace, moto, synth, ROOT),
  ]);
  const file = join(assembly, `${stack}.template.json`);
  const template = detachUnsupported(file);
  await moto.withhold?.(file);
  await cdk(workspace, moto, ['deploy', '--app', assembly, '--method=direct', '--require-approval=never']);

  const ids = await checkDeployed(moto, stack, JSON.parse(readFileSync(file, 'utf8')));
  // LocalStack is not given the functions, so there each goes by its logical ID.
  const functions = resourcesOf(template, 'AWS::Lambda::Function').map(([id]) => [id, id] as const);
  const values = new Map([...functions, ...ids, ...Object.entries(PSEUDO_PARAMETERS)]);
  return wiringOf(template, assembly, (ref) => {
    const value = values.get(ref);
    if (value === undefined) throw new Error(`the lab has no value for ${ref}`);
    // moto puts AWS's host in a queue's URL, and the SDK would send to that host whatever its endpoint.
    return value.replace(/^https:\/\/sqs\.[^/]+/, moto.endpoint);
  });
}
