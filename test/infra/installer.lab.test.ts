import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { paths } from '../../lib/kubernetes/paths.ts';
import { forwarderManifests } from '../../lib/manifests/forwarder.ts';
import { settingsWith } from '../coverage/builders.ts';
import { textOf } from '../lab/aws/intrinsics.ts';
import { resourcesOf } from '../lab/aws/template.ts';
import { eventually, startCluster } from '../lab/index.ts';
import { kinds } from './kinds.ts';
import { templateOf } from './synthesize.ts';

let cluster, template, steps;

beforeAll(async () => {
  cluster = await startCluster({ nodes: ['worker'] });
  template = templateOf(kinds['private EKS, with everything on']);
  steps = resourcesOf(template, 'Custom::AWSCDK-EKS-KubernetesResource');
  const items = steps.flatMap(([, { Manifest }]) => JSON.parse(textOf(Manifest, template)));
  const file = cluster.workspace.write('manifests.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  // As the CDK's function does, except that a warning fails too: Pod Security only warns of a Deployment.
  await cluster.kubectl('apply', '--warnings-as-errors', '--filename', file);
});
afterAll(() => cluster?.stop());

/** As EKS presents a role that has an access entry. */
const asRoleIn = (group, ...args) =>
  cluster.kubectl('--as=arn:aws:sts::123456789012:assumed-role/a/b', `--as-group=${group}`, ...args);

test('CloudFormation has to apply the groups in that order, and delete them in reverse', () => {
  const ids = steps.map(([id]) => id);

  expect(ids.slice(1).map((id) => template.Resources[id].DependsOn)).toEqual(ids.slice(0, -1).map((id) => [id]));
  expect(template.Resources[ids[0]].DependsOn).toEqual(
    expect.arrayContaining(
      [/InstallerEntry/, /ToApiServer/, /ForwarderRoleDefaultPolicy/].map((id) => expect.stringMatching(id)),
    ),
  );
});

test('the forwarder’s pods are admitted and scheduled, with their priority', async () => {
  const forwarder = await cluster.api.find('/apis/apps/v1/namespaces/everynode/deployments/forwarder');

  const [pod] = await cluster.readyPods(forwarder, 'worker');

  expect(pod.spec).toMatchObject({ priority: 2_000_000_000, serviceAccountName: 'forwarder' });
  expect(pod.spec.containers[0].env).toContainEqual({ name: 'AWS_ROLE_ARN', value: '<ForwarderRole>' });
});

test.each([
  { story: 'a role', settings: { eks: {} }, forwarderRole: 'arn:aws:iam::123456789012:role/forwarder' },
  { story: 'Pod Identity', settings: { eks: { forwarderIdentity: 'pod-identity' } } },
  { story: 'an access key', settings: {} },
])('with $story its pod meets the restricted level, which is enforced', async ({ settings, forwarderRole }) => {
  const facts = { region: 'us-east-1', forwarderImage: 'forwarder', forwarderRole };
  const { spec } = forwarderManifests(settingsWith(settings), facts)[0].spec.template;
  const create = (fields) =>
    cluster.api.send({
      method: 'POST',
      path: paths.pods('everynode'),
      query: { dryRun: 'All' },
      body: { metadata: { name: 'trial' }, spec: { ...spec, ...fields } },
    });

  await expect(create({})).resolves.toMatchObject({ kind: 'Pod' });
  await expect(create({ securityContext: {} })).rejects.toThrow('violates PodSecurity "restricted');
});

test('the groups of the access entries have the rights of their functions, and are confined', async () => {
  const token = (group, duration) =>
    asRoleIn(group, 'create', 'token', 'remedy-nudge-node', '--namespace=everynode', `--duration=${duration}`);

  await expect(asRoleIn('everynode:evaluate', 'get', 'pods', '--all-namespaces', '-o=json')).resolves.toContain(
    'items',
  );
  await expect(token('everynode:evaluate', '10m')).rejects.toThrow('forbidden');
  await expect(token('everynode:remediate', '10m')).resolves.toMatch(/^ey/);
  await eventually('a longer token is refused', async () => {
    await expect(token('everynode:remediate', '1h')).rejects.toThrow('may only request tokens that last ten minutes');
    return true;
  });
});
