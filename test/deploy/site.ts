import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { DynamoTable } from '../../lib/aws/dynamo-table.ts';
import { FORWARDER, names, NAMESPACE } from '../../lib/base/names.ts';
import { findingFormat, findingKey } from '../../lib/findings/record.ts';
import { paths } from '../../lib/kubernetes/paths.ts';
import { Attempts } from '../../lib/remedies/engine/attempts.ts';
import { Collection } from '../../lib/store/collection.ts';
import { daemonSetManifest } from '../builders/manifests.ts';
import { forwarderPodSpec } from '../install/objects.ts';
import { FORWARDER_KEY, recordedIn, refusedCalls } from '../lab/aws/calls.ts';
import { cdk } from '../lab/aws/deploy.ts';
import { STACK_ID } from '../lab/aws/intrinsics.ts';
import { ACCOUNT, REGION } from '../lab/aws/moto.ts';
import { resourcesOf } from '../lab/aws/template.ts';
import { prepareForwarder } from '../lab/forwarder.ts';
import { controllerLosesNode, eventually } from '../lab/index.ts';
import { BRIEF_PERIODS } from '../lab/lab.ts';
import { startEks } from '../lab/ministack/ministack.ts';
import { Workspace } from '../lab/workspace.ts';
import { ROOT } from '../support/run.ts';

const NAME = 'prod';
const StackName = names.stack(NAME);
const CNI = daemonSetManifest('cni', { namespace: 'kube-system' });

/** As both today's code and the release read them. */
const SETTINGS = {
  version: 1,
  cluster: NAME,
  mode: 'enforce',
  eks: {},
  periods: BRIEF_PERIODS,
  grace: { missing: '2s', unscheduled: '1h', unready: '1h' },
  remedies: { verifyEvery: '1s' },
};

/** Adds a resource that CloudFormation reaches after all others, and cannot create, since its name is taken. */
function failAtTheEnd(file) {
  const template = JSON.parse(readFileSync(file, 'utf8'));
  // Under a literal name, a deploy could import it instead.
  const Properties = { Name: { 'Fn::Sub': names.outputsParameter(NAME) }, Type: 'String', Value: 'taken' };
  template.Resources.Doomed = { Type: 'AWS::SSM::Parameter', Properties, DependsOn: Object.keys(template.Resources) };
  writeFileSync(file, JSON.stringify(template));
}

/** The kubelets are simulated, so today's forwarder runs here, with the environment and token of the pod. */
export async function startForwarder(workspace, aws, cluster) {
  const { containers, volumes } = await forwarderPodSpec(cluster.api);
  const [{ serviceAccountToken }] = volumes.find(({ projected }) => projected?.sources[0].serviceAccountToken).projected
    .sources;
  const path = paths.token({ namespace: NAMESPACE, name: FORWARDER });
  const body = { spec: { audiences: [serviceAccountToken.audience] } };
  const { status } = await cluster.api.send({ method: 'POST', path, body });
  const forwarder = await prepareForwarder(workspace, {
    ...Object.fromEntries(containers[0].env.map(({ name, value }) => [name, value])),
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_WEB_IDENTITY_TOKEN_FILE: workspace.write('forwarder.token', status.token),
    KUBECONFIG: (await cluster.identity(NAMESPACE, FORWARDER)).kubeconfig,
  });
  await forwarder.start();
  return forwarder;
}

/** Closes the workspace, and rejects if the emulator has tried to reach anything but loopback. */
export async function closeLab(workspace) {
  const file = workspace.path('outside.log');
  const tried = existsSync(file) && readFileSync(file, 'utf8');
  await workspace.close();
  if (tried) throw new Error(`MiniStack tried to leave the lab:\n${tried}`);
}

async function startSiteIn(workspace) {
  const { aws, cluster } = await startEks(workspace, NAME, ['worker-1', 'worker-2']);
  await Promise.all([cdk(workspace, aws, ['bootstrap', `aws://${ACCOUNT}/${REGION}`]), cluster.apply(CNI)]);
  const cloudFormation = new CloudFormation(aws.clientConfig);
  const table = new DynamoTable(names.table(NAME), aws.clientConfig);
  const finding = (id) => new Collection(table, findingFormat).get(findingKey(id));
  const stack = async () => (await cloudFormation.describeStacks({ StackName })).Stacks[0];
  const resources = async () => (await cloudFormation.describeStackResources({ StackName })).StackResources;

  return {
    workspace,
    aws,
    cluster,
    finding,
    resources,
    status: async () => (await stack()).StackStatus,
    stackId: async () => (await stack()).StackId,
    tables: async () => (await new DynamoDB(aws.clientConfig).listTables({})).TableNames,

    /** Synthesizes the app in `source` with changed settings, into a folder of this name. */
    async synthesize(name, { settings = {}, source = ROOT, failsAtTheEnd = false } = {}) {
      const file = workspace.write(`${name}.json`, JSON.stringify({ ...SETTINGS, ...settings }));
      const assembly = workspace.path(name);
      await cdk(
        workspace,
        aws,
        ['synth', '--quiet', '--no-validation', '-c', `settings=${file}`, '-o', assembly],
        source,
      );
      if (failsAtTheEnd) failAtTheEnd(join(assembly, `${StackName}.template.json`));
      return { assembly, source };
    },

    /** The documented command, from the app's folder, so that its cdk.json applies. */
    deploy: ({ assembly, source }) => {
      const flags = ['--import-existing-resources', '--require-approval=never'];
      return cdk(workspace, aws, ['deploy', '--app', assembly, ...flags], source);
    },

    destroy: ({ assembly, source }) => cdk(workspace, aws, ['destroy', '--app', assembly, '--force'], source),

    /** Makes the controller lose a new node, and waits until the stack has closed the finding. */
    async sufferFault(node) {
      const id = `kube-system/cni@${node}`;
      const forwarder = await startForwarder(workspace, aws, cluster);
      await controllerLosesNode(cluster, node);
      const attempts = await eventually(
        `${id} is resolved`,
        async () => {
          const [record, all] = [await finding(id), await new Attempts(table).of(id)];
          if (record?.state === 'resolved' && all.at(-1)?.state === 'verified') return all;
          throw new Error(`${JSON.stringify({ record, all })}\nThe forwarder says:\n${forwarder.log().slice(-1000)}`);
        },
        { timeoutMs: 120_000 },
      ).finally(() => forwarder.stop());
      return { id, attempts, pods: await cluster.podsOf(CNI, node) };
    },

    /** The calls of the forwarder and our functions in the present stack, and those that iam-simulate refuses. */
    async calls() {
      const template = JSON.parse((await cloudFormation.getTemplate({ StackName })).TemplateBody);
      const ours = resourcesOf(template, 'AWS::Lambda::Function').filter(([, f]) =>
        f.Description?.startsWith('everynode'),
      );
      const callers = new Map(ours.map(([id, { Role }]) => [Role['Fn::GetAtt'][0], id]));
      const roles = new Map(
        (await resources()).map(({ LogicalResourceId: id, PhysicalResourceId: role }) => [
          basename(role),
          /ForwarderRole[0-9A-F]{8}$/.test(id) ? FORWARDER_KEY : callers.get(id),
        ]),
      );
      const { StackId } = await stack();
      const made = JSON.parse(JSON.stringify(recordedIn(workspace)).replaceAll(StackId, STACK_ID))
        .map((call) => ({ ...call, caller: roles.get(call.caller) }))
        // A stack that went before may have had roles of the same names.
        .filter(({ caller, input }) => caller && (input.StackName ?? STACK_ID) === STACK_ID);
      return { made, refused: await refusedCalls(template, made) };
    },

    stop: () => closeLab(workspace),
  };
}

/** A bootstrapped account on MiniStack, and an EKS cluster in it that has a DaemonSet. */
export const startSite = () => Workspace.build(startSiteIn);
