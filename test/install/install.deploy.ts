import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterAll, afterEach, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { bundle } from '../../infra/bundle.ts';
import { install, remove } from '../../lib/install/install.ts';
import { titleOf } from '../../lib/install/installed.ts';
import { INSTALL_LEASE } from '../../lib/install/lease.ts';
import { forwarderBundle } from '../../lib/install/manifests/forwarder-bundle.ts';
import { forwarderConfigMaps } from '../../lib/install/manifests/forwarder.ts';
import { grant, subjectOf } from '../../lib/install/manifests/identity.ts';
import { fingerprintOf, manifestsFor } from '../../lib/install/manifests/index.ts';
import { factsIn } from '../../lib/install/manifests/stack-outputs.ts';
import { uninstall } from '../../lib/install/uninstall.ts';
import { OUR_LABELS } from '../../lib/kubernetes/manifest.ts';
import { parseSettings } from '../../lib/pipeline/settings.ts';
import { namespaceManifest } from '../builders/manifests.ts';
import { MANIFEST_RESOURCE } from '../infra/cloudformation.ts';
import { propertiesOf, templateOf } from '../infra/synthesize.ts';
import { eventually, startCluster } from '../lab/index.ts';
import { everynode, run } from '../support/run.ts';
import { startEks } from './eks.ts';
import { FORWARDER_PATH, forwarderPodSpec, HOLD, observed, ourObjects, ourTitles, ourUids } from './objects.ts';

// One installation's life, in order: each test begins where the one before it ended.

const forwarder = { region: 'eu-west-1', roleArn: 'arn:aws:iam::123456789012:role/forwarder' };
const SETTINGS = { version: 1, cluster: 'prod', mode: 'enforce', eks: {}, forwarder };
const OPTIONS = { rolloutTimeoutMs: 60_000, stageTimeoutMs: 60_000, progress: () => undefined };

const cwd = mkdtempSync(join(tmpdir(), 'everynode-installer-'));
let cluster, api, eks;

beforeAll(async () => {
  eks = await startEks();
  writeFileSync(join(cwd, 'webhook.json'), eks.webhookConfig);
  const apiServerFlags = {
    'authentication-token-webhook-config-file': join(cwd, 'webhook.json'),
    'authentication-token-webhook-cache-ttl': '0s',
  };
  cluster = await startCluster({ nodes: ['worker'], apiServerFlags });
  ({ api, credentials: eks.credentials } = cluster);
});
afterAll(async () => {
  await cluster?.stop();
  eks?.stop();
  rmSync(cwd, { recursive: true });
});

function cli(args, changes = {}, input = '') {
  writeFileSync(join(cwd, 'everynode.yaml'), JSON.stringify({ ...SETTINGS, ...changes }));
  return everynode([...args, '--from-settings'], { cwd, input, env: { KUBECONFIG: cluster.kubeconfig } });
}

const awsEnv = () => ({
  AWS_ENDPOINT_URL: eks.url,
  AWS_REGION: forwarder.region,
  AWS_ACCESS_KEY_ID: 'a',
  AWS_SECRET_ACCESS_KEY: 'b',
});

function manifestsWith(changes = {}, script = forwarderBundle()) {
  const settings = parseSettings({ ...SETTINGS, ...changes });
  return manifestsFor(settings, factsIn(settings), script);
}

const kubectlApply = (yaml) =>
  run(['kubectl', 'apply', '--warnings-as-errors', '-f', '-'], {
    input: yaml,
    env: { KUBECONFIG: cluster.kubeconfig, HOME: cwd },
  });

describe('everynode install, by what the stack says of its cluster', () => {
  const elsewhere = { server: 'https://prod.example.test', certificateAuthority: rootCertificates[0] };

  function installFor(changes, ...args) {
    const settings = { version: 1, cluster: 'prod', ...changes };
    const fingerprint = fingerprintOf(parseSettings(settings));
    eks.outputs = { version: 1, region: forwarder.region, functionRoles: { evaluate: '', remediate: '' }, fingerprint };
    writeFileSync(join(cwd, 'everynode.yaml'), JSON.stringify(settings));
    return everynode(['install', ...args], { cwd, env: { KUBECONFIG: cluster.kubeconfig, ...awsEnv() } });
  }

  // The lab does not run the controller that publishes it.
  beforeAll(() => {
    const metadata = { name: 'kube-root-ca.crt', namespace: 'kube-system' };
    const data = { 'ca.crt': cluster.credentials.certificateAuthority };
    return cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
  });
  afterEach(() => void Object.assign(eks, { credentials: cluster.credentials, secret: undefined }));

  test.each([
    { source: 'EKS', changes: { eks: {} } },
    { source: 'the secret everynode/prod/evaluate', changes: {} },
  ])('refuses another cluster than that of $source', async ({ source, changes }) => {
    Object.assign(eks, { credentials: elsewhere, secret: { ...elsewhere, token: 'a' } });

    const { status, stderr } = await installFor(changes, '--yes');

    expect(stderr).toContain(`By ${source} it is at https://prod.example.test`);
    expect(status).toBe(2);
    expect(await ourTitles(api)).toEqual([]);
  });

  test('knows the cluster behind a tunnel by its certificate authority', async () => {
    eks.credentials = { ...cluster.credentials, server: elsewhere.server };

    expect(await installFor({ eks: {} }, '--dry-run')).toMatchObject({
      status: 0,
      stderr: 'Using ./everynode.yaml, the settings of prod.\n',
    });
  });

  test('says that it cannot tell before the functions have a credential', async () => {
    const { status, stderr } = await installFor({}, '--dry-run');

    expect(stderr).toContain("Check that this is the stack's cluster");
    expect(status).toBe(0);
  });
});

describe('everynode install', () => {
  test('changes nothing in a dry run, or without a yes', async () => {
    const rehearsal = await cli(['install', '--dry-run']);
    const refusal = await cli(['install'], {}, 'n\n');

    expect(rehearsal.stdout).toMatch(/^On https:.*\n +create Namespace everynode\n[^]*create Deployment forwarder\n/);
    expect([rehearsal.status, refusal.status]).toEqual([0, 1]);
    expect(await ourTitles(api)).toEqual([]);
  });

  test('leaves alone a namespace that is not ours, until it is handed over as it says', async () => {
    await cluster.apply(namespaceManifest('everynode'));

    const { status, stderr } = await cli(['install', '--yes']);

    expect(stderr).toContain('Namespace everynode exists and is not ours');
    expect(status).toBe(2);
    expect(await ourTitles(api)).toEqual([]);
    await cluster.kubectl(...stderr.trim().split('run: kubectl ')[1].split(' '));
  });

  test('what manifests prints fits a client-side kubectl apply, which install then takes over', async () => {
    await cluster.kubectl('annotate', 'namespace/everynode', 'kubectl.kubernetes.io/last-applied-configuration={}');
    expect(await kubectlApply((await cli(['manifests'])).stdout)).toMatchObject({ status: 0, stderr: '' });
    const before = await ourUids(api);

    expect(await cli(['install', '--yes'])).toMatchObject({ status: 0, stdout: expect.stringContaining('is ready') });

    expect(await ourUids(api)).toEqual(before);
    expect(Object.keys(before).sort()).toEqual(manifestsWith().map(titleOf).sort());
    expect(JSON.stringify(await ourObjects(api))).not.toContain('kubectl-client-side-apply');
  });

  test('has nothing to change or to ask the second time', async () => {
    expect(await cli(['install'])).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Nothing to change/) });
  });

  test('refuses the settings of a stack in another account, though its region and name are the same', async () => {
    const elsewhere = { forwarder: { ...forwarder, roleArn: 'arn:aws:iam::210987654321:role/forwarder' } };
    const before = await forwarderPodSpec(api);

    const { status, stderr } = await cli(['install', '--yes'], elsewhere);

    expect(stderr).toContain('already serves the stack eu-west-1/prod of the account 123456789012');
    expect(status).toBe(2);
    expect(await forwarderPodSpec(api)).toEqual(before);
  });

  test('says why no node takes the forwarder', async () => {
    const nowhere = { forwarder: { ...forwarder, nodeSelector: { pool: 'none' } } };

    await eventually('the scheduler’s word is the reason', async () => {
      const { status, stdout } = await cli(['install', '--yes', '--timeout=1s'], nowhere);
      expect(stdout).toMatch(/is not ready after .*Unschedulable: .*didn't match Pod's node affinity/);
      expect(status).toBe(1);
      return true;
    });
  });
});

describe('install()', () => {
  test('puts back what someone has removed or widened', async () => {
    const role = 'clusterrole/everynode-evaluate';
    const rules = [{ apiGroups: [''], resources: ['secrets'], verbs: ['list'] }];
    await cluster.kubectl('patch', role, '--type=merge', '-p', JSON.stringify({ rules }));
    await cluster.kubectl('delete', 'validatingadmissionpolicybinding/everynode-remedy-delete-node-delete-nodes');

    expect(await install(api, manifestsWith(), OPTIONS)).toEqual({ kind: 'done' });

    expect(await cluster.kubectl('get', role, '-o=jsonpath={.rules}')).not.toContain('secrets');
    expect(await ourTitles(api)).toEqual(manifestsWith().map(titleOf).sort());
  });

  test('changes nothing if the cluster would refuse the last object', async () => {
    const manifests = manifestsWith({ mode: 'observe' });
    manifests.at(-1).spec.replicas = -1;
    const written = [];
    const watched = observed(api, ({ path }) => written.push(path));

    await expect(install(watched, manifests, OPTIONS)).rejects.toThrow('spec.replicas: Invalid value');

    expect(written).toEqual([]);
  });

  test('prunes rights before their policies though the forwarder is stuck, and spares the hold and others’ objects', async () => {
    const theirs = [
      ...grant('viewers', subjectOf(parseSettings(SETTINGS), 'evaluate'), []),
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'notes', namespace: 'everynode', labels: OUR_LABELS } },
    ];
    await cluster.apply(theirs);
    const manifests = manifestsWith({ mode: 'observe', forwarder: { ...forwarder, priorityClass: 'absent' } });
    const deleted = [];
    const watched = observed(api, ({ method, path }) => method === 'DELETE' && deleted.push(path));

    await eventually('the refusal of its pods is the reason', async () =>
      /its pods are refused: .*no PriorityClass with name absent/.test(
        (await install(watched, manifests, { ...OPTIONS, rolloutTimeoutMs: 0 })).because,
      ),
    );

    expect(await ourTitles(api)).toEqual([...[...manifests, ...theirs].map(titleOf), ...HOLD].sort());
    expect(deleted.findLastIndex((path) => path.includes('rbac'))).toBeLessThan(
      deleted.findIndex((path) => path.includes('admission')),
    );
  });

  test('keeps the bundles of the revisions that can be rolled back to, and no older one', async () => {
    const scripts = ['one', 'two', 'three'].map((text) => Buffer.from(text));
    const installWith = (script) => install(api, manifestsWith({ mode: 'observe' }, script), OPTIONS);

    for (const script of scripts) expect(await installWith(script)).toEqual({ kind: 'done' });

    // The controller drops an old revision only after the rollout, so its bundle can last until the next run.
    await eventually('the first bundle has gone', async () => {
      await installWith(scripts.at(-1));
      expect((await ourTitles(api)).filter((title) => title.startsWith('ConfigMap'))).toEqual(
        ['ConfigMap notes', ...scripts.flatMap(forwarderConfigMaps).map(titleOf)].sort(),
      );
      return true;
    });
  });

  test('drops the fields that a server-side kubectl apply had set', async () => {
    const file = cluster.workspace.write('stock.yaml', (await cli(['manifests'], { mode: 'observe' })).stdout);
    await cluster.kubectl('apply', '--server-side', '--force-conflicts', '--filename', file);
    const manifests = manifestsWith({ mode: 'observe', forwarder: { ...forwarder, image: 'example.test/own:1' } });

    expect(await install(api, manifests, OPTIONS)).toEqual({ kind: 'done' });

    const { containers, volumes } = await forwarderPodSpec(api);
    expect(containers[0].command).toBeUndefined();
    expect(volumes.map(({ name }) => name)).toEqual(['aws-token']);
  });

  test('does not wait for a Secret that only a person can make', async () => {
    const recover = cluster.nodes.misbehave(({ spec }) => spec.containers[0].image.includes('keyless'), 'config-error');
    const manifests = manifestsWith({ mode: 'observe', forwarder: { ...forwarder, image: 'keyless' } });

    const { because } = await install(api, manifests, { ...OPTIONS, rolloutTimeoutMs: Infinity });

    expect(because).toMatch(/CreateContainerConfigError: secret "token" not found/);
    recover();
  });
});

describe('runs that overlap', () => {
  const [enforce, observe] = [() => manifestsWith(), () => manifestsWith({ mode: 'observe' })];
  const isRight = ({ path }) => path.includes('rolebindings/everynode-remedy');
  const remedyObjects = async () => (await ourTitles(api)).filter((title) => title.includes('remedy'));
  afterEach(() => jest.restoreAllMocks());

  /** An enforce install, which has applied the policies and waits for `go` to grant the first right. */
  async function halfWay() {
    const [reached, gate] = [Promise.withResolvers(), Promise.withResolvers()];
    const held = observed(api, (request) => isRight(request) && (reached.resolve(), gate.promise));
    const outcome = install(held, enforce(), { ...OPTIONS, actor: 'sam' });
    await Promise.race([reached.promise, outcome]);
    return { outcome, go: gate.resolve };
  }

  test('an observe install waits for an enforce one, and an uninstall that cannot wait changes nothing', async () => {
    const first = await halfWay();
    const before = await ourTitles(api);
    const { renewTime } = (await api.get(INSTALL_LEASE)).spec;
    const said = [];

    const second = install(api, observe(), { ...OPTIONS, progress: (text) => said.push(text) });
    const impatient = { ...OPTIONS, stageTimeoutMs: 0 };
    await expect(uninstall(api, impatient)).rejects.toThrow(/^the install by sam .* is under way/);
    await expect(remove(api, enforce(), impatient)).rejects.toThrow('is under way');
    await eventually('the lease is renewed', async () => (await api.get(INSTALL_LEASE)).spec.renewTime > renewTime);
    expect(said).toEqual([expect.stringMatching(/^Waiting for the install by sam/)]);
    expect(await ourTitles(api)).toEqual(before);
    first.go();

    expect(await Promise.all([first.outcome, second])).toEqual([{ kind: 'done' }, { kind: 'done' }]);
    expect(await remedyObjects()).toEqual([]);
    expect(await api.find(INSTALL_LEASE)).toBeUndefined();
  });

  test('the lease of a run that has stopped is taken over, and that run grants nothing when it wakes', async () => {
    const first = await halfWay();
    // The lease as a killed or suspended run leaves it. The other name keeps this process from renewing it.
    const stale = { spec: { holderIdentity: 'a run that sleeps', renewTime: '2020-01-01T00:00:00.000000Z' } };
    await api.send({ method: 'PATCH', path: INSTALL_LEASE, body: stale });

    expect(await install(api, observe(), OPTIONS)).toEqual({ kind: 'done' });
    const { now } = Date;
    jest.spyOn(Date, 'now').mockImplementation(() => now() + 60_000);
    first.go();

    await expect(first.outcome).rejects.toThrow('this run lost its lease');
    expect(await remedyObjects()).toEqual([]);
  });

  test('an install fails if something that takes no lease has deleted or weakened a policy meanwhile', async () => {
    const [binding, weakened] = [
      'everynode-remedy-delete-node-delete-nodes',
      'everynode-remedy-cordon-node-update-nodes',
    ];
    const first = await halfWay();
    await cluster.kubectl('delete', 'validatingadmissionpolicybinding', binding);
    const onlyWarn = JSON.stringify({ spec: { validationActions: ['Warn'] } });
    await cluster.kubectl('patch', 'validatingadmissionpolicybinding', weakened, '--type=merge', '-p', onlyWarn);
    first.go();

    const { kind, because } = await first.outcome;
    expect([kind, ...because.split('unconfined: ')[1].split(', ').sort()]).toEqual([
      'unfinished',
      `ValidatingAdmissionPolicyBinding ${weakened} is changed`,
      `ValidatingAdmissionPolicyBinding ${binding} is missing`,
    ]);
    expect(await install(api, observe(), OPTIONS)).toEqual({ kind: 'done' });
  });
});

describe('the function, as it is built', () => {
  const folder = join(cwd, 'function');
  // Those of the template, which the function must arrive at by itself.
  const observing = { ...SETTINGS, mode: 'observe' };
  const propertiesFor = (ClusterName) => {
    const [{ Objects }] = propertiesOf(templateOf(observing), MANIFEST_RESOURCE);
    const deployed = Objects.replaceAll('<ForwarderRole>', forwarder.roleArn).replaceAll('us-east-1', forwarder.region);
    return { ClusterName, Objects: deployed };
  };

  function invoke(RequestType, name, stackStatus, fields = {}) {
    eks.stackStatus = stackStatus;
    writeFileSync(join(folder, 'settings.json'), JSON.stringify({ ...observing, eks: { name } }));
    const script = "await (await import('./index.mjs')).handler(JSON.parse(fs.readFileSync(0, 'utf8')))";
    const env = { ...awsEnv(), EVERYNODE_STACK: 'everynode-prod', EVERYNODE_FORWARDER_ROLE: forwarder.roleArn };
    const input = JSON.stringify({ RequestType, ResourceProperties: propertiesFor(name), ...fields });
    return run([process.execPath, '--eval', script], { cwd: folder, env, input });
  }

  beforeAll(() => void bundle('installer', folder));

  test('outlasts the 401 and the 403 of a new access entry, and delivers the bundle', async () => {
    const entries = ['unknown', 'known'];
    eks.entry = () => entries.shift() ?? 'administrator';

    expect(await invoke('Update', 'prod', 'UPDATE_IN_PROGRESS')).toMatchObject({ status: 0, stderr: '' });

    expect(entries).toEqual([]);
    const { sources } = (await forwarderPodSpec(api)).volumes.find(({ name }) => name === 'program').projected;
    const parts = await Promise.all(
      sources.map(({ configMap }) => api.get(`/api/v1/namespaces/everynode/configmaps/${configMap.name}`)),
    );
    const delivered = parts.flatMap(({ binaryData }) =>
      Object.values(binaryData).map((part) => Buffer.from(part, 'base64')),
    );
    expect(Buffer.concat(delivered).equals(forwarderBundle())).toBe(true);
  });

  test('neither applies the objects of a forged request, nor removes its own for one', async () => {
    const before = await ourUids(api);
    const genuine = propertiesFor('prod');
    const more = grant('owner', subjectOf(parseSettings(SETTINGS), 'evaluate'), []);
    const ResourceProperties = { ...genuine, Objects: JSON.stringify([...JSON.parse(genuine.Objects), ...more]) };

    const update = await invoke('Update', 'prod', 'UPDATE_IN_PROGRESS', { ResourceProperties });
    const deletion = await invoke('Delete', 'prod', 'UPDATE_COMPLETE', { PhysicalResourceId: 'made-the-objects' });

    expect(update).toMatchObject({ status: 1, stderr: expect.stringContaining('differs from what was packaged') });
    expect(deletion).toMatchObject({ status: 0, stdout: expect.stringContaining('the stack is not being deleted') });
    expect(await ourUids(api)).toEqual(before);
  });

  test('lets a stack go whose cluster has gone, but not come', async () => {
    const deletion = await invoke('Delete', 'gone', 'DELETE_IN_PROGRESS');
    const creation = await invoke('Create', 'gone', 'CREATE_IN_PROGRESS');

    expect(deletion).toMatchObject({ status: 0, stdout: expect.stringContaining('The cluster has gone') });
    expect(creation).toMatchObject({ status: 1, stderr: expect.stringContaining('There is no EKS cluster gone') });
    expect(await api.find(FORWARDER_PATH)).toBeDefined();
  });
});

describe('others’ objects with our label', () => {
  const metadata = { name: 'dashboard', namespace: 'everynode', labels: OUR_LABELS };
  const manifests = () => manifestsWith({ mode: 'observe' });
  const hasNamespace = async () => (await ourTitles(api)).includes('Namespace everynode');

  test('a volume claim keeps the namespace when the stack goes', async () => {
    await install(api, manifests(), OPTIONS);
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await cluster.apply({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec });
    const said = [];

    const outcome = await remove(api, manifests(), { ...OPTIONS, progress: (text) => said.push(text) });

    expect(outcome).toEqual({ kind: 'done' });
    expect(await hasNamespace()).toBe(true);
    expect(said).toContain('The namespace stays, since it holds what is not ours: persistentvolumeclaims/dashboard');
  });

  test('uninstall leaves a Deployment, the namespace of its pods, and a role', async () => {
    await install(api, manifests(), OPTIONS);
    const { spec: pod } = manifestsWith({ forwarder: { ...forwarder, image: 'dashboard' } }).at(-1).spec.template;
    const template = { metadata: { labels: OUR_LABELS }, spec: { ...pod, serviceAccountName: 'default' } };
    const spec = { selector: { matchLabels: OUR_LABELS }, template };
    const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec };
    const theirs = [deployment, ...grant('viewers', subjectOf(parseSettings(SETTINGS), 'evaluate'), [])];
    await cluster.apply(theirs);
    await eventually('its pod exists', async () => (await cluster.kubectl('get', 'pods', '-A')).includes('dashboard'));

    const { status, stderr } = await everynode(['uninstall', '--yes'], { env: { KUBECONFIG: cluster.kubeconfig } });

    expect(status).toBe(0);
    const left = await ourTitles(api);
    expect(left).toEqual(expect.arrayContaining(['Namespace everynode', ...theirs.map(titleOf)]));
    expect(left.join()).not.toMatch(/forwarder|evaluate|remedi|hold/);
    expect(stderr).toContain('it holds what is not ours: pods/dashboard-');
  });
});
