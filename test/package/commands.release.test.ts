// What each command does is tested from source. Here it runs once as it is shipped: bundled, split and installed.
// The last tests fail if a command or a lazily loaded module has been left out.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { DynamoTable } from '../../lib/aws/dynamo-table.ts';
import { names, NAMESPACE } from '../../lib/base/names.ts';
import { HOUR_MS } from '../../lib/base/time.ts';
import { createProgram } from '../../lib/cli/program.ts';
import { SCRIPT_FOLDER } from '../../lib/install/manifests/script.ts';
import { Approvals } from '../../lib/safety/approvals.ts';
import { daemonSetManifest } from '../builders/manifests.ts';
import { tarOf, zipOf } from '../dumps/archives.ts';
import { aList, json, recorded, yaml } from '../dumps/samples.ts';
import { FORWARDER_KEY } from '../lab/aws/calls.ts';
import { ACCOUNT, REGION } from '../lab/aws/moto.ts';
import { eventually, freePort, startLab, type Lab } from '../lab/index.ts';
import { clusterConfig, groupChange, terraformPlan } from '../plan/node-groups.ts';
import { newNodesOf } from '../startup/rig.ts';
import { useFolders } from '../support/folders.ts';
import { run } from '../support/run.ts';
import { installCli } from './installed-cli.ts';
import { INSTALL_PATIENCE_MS } from './sources.ts';

const SETTINGS = { forwarder: { region: REGION } };
const sensor = daemonSetManifest('sensor');
const { fileWith, folderWith } = useFolders();
let cli: Awaited<ReturnType<typeof installCli>>;
let lab: Lab;

beforeAll(async () => {
  const starting = startLab({ nodes: ['a', 'b'], settings: SETTINGS, forwarder: false }).then((each) => (lab = each));
  [cli] = await Promise.all([installCli(folderWith({})), starting]);
  await lab.cluster.apply(sensor);
  await lab.cluster.readyPods(sensor, 'a', 'b');
}, INSTALL_PATIENCE_MS);
afterAll(() => lab?.stop());

/** Gives what a command prints in the lab. `$NAME` stands for a file; `worst` is the highest status allowed. */
async function succeeds(line: string, { env = {}, files = {}, worst = 0 } = {}) {
  const fleet = { version: 1, clusters: [{ name: 'lab', region: REGION, context: 'lab', config: lab.settingsFile }] };
  const paths = { SETTINGS: lab.settingsFile, FLEET: fileWith(json(fleet)), ...files };
  const args = line.split(' ').map((word) => paths[word.replace(/^\$/, '')] ?? word);
  const { status, stdout, stderr } = await cli.run(args, { env: { ...lab.env, ...env } });
  if (status > worst) throw new Error(`everynode ${line} ended with status ${status}:\n${stderr}${stdout}`);
  return stdout;
}

const page = async (port: number, path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();

/** Closes a node, and says who opens it. */
async function openerOf(node: string) {
  await lab.cluster.kubectl('taint', 'node', node, 'everynode/starting=:NoSchedule');
  return (await newNodesOf(lab.cluster).liftOf(node)).by;
}

describe('scan reads a dump', () => {
  const dump = aList(recorded());
  const files = { 'bundle/cluster.json': json(dump) };
  const FORMS = {
    JSON: async () => json(dump),
    YAML: async () => yaml(dump),
    'UTF-16': async () => Buffer.from(`\uFEFF${yaml(dump)}`, 'utf16le'),
    gzip: async () => gzipSync(json(dump)),
    tar: () => tarOf(files),
    'tar.gz': async () => gzipSync(await tarOf(files)),
    zip: () => zipOf(files),
  };

  async function findingsIn(path: string, input: string | Buffer = '') {
    const args = ['scan', '-f', path, '--now', '2100-01-01T00:00:00Z', '-o', 'json'];
    const { status, stdout, stderr } = await cli.run(args, { input });
    if (status !== 1) throw new Error(`status ${status}: ${stderr}`);
    return JSON.parse(stdout).findings;
  }
  const fault = expect.objectContaining({ rule: 'missing', node: 'worker-4' });

  test.each(Object.keys(FORMS))('from a file of %s', async (form) => {
    expect(await findingsIn(fileWith(await FORMS[form]()))).toContainEqual(fault);
  });

  test.each(['JSON', 'YAML', 'tar.gz'])('from %s on standard input', async (form) => {
    expect(await findingsIn('-', await FORMS[form]())).toContainEqual(fault);
  });

  test('from a folder', async () => {
    expect(await findingsIn(folderWith(files))).toContainEqual(fault);
  });
});

describe('on a cluster', () => {
  test.each([
    ['scan', /default.sensor +2 of 2/],
    ['scan -o html', '</html>'],
    ['scan -o prometheus', 'daemonset="sensor"'],
    ['scan --all-contexts -o prometheus', 'daemonset="sensor"'],
    ['explain default/sensor a', 'default/sensor on a: covered'],
    ['init - --name lab', 'default/sensor'],
    ['plan --label tier=web -o markdown', 'No node would be lost'],
    ['admit a', 'a: It does not have everynode/starting'],
    ['wait default/sensor --config $SETTINGS', 'has proved itself on 2 nodes'],
    ['fix --yes', 'Nothing to fix'],
    ['drain b --yes --config $SETTINGS', 'b is drained and held'],
    ['undrain b --config $SETTINGS', 'b is back in service'],
  ])('%s', async (line, says) => {
    expect(await succeeds(line)).toMatch(says);
  });

  test('plan reads a manifest', async () => {
    const files = { MANIFEST: fileWith(yaml(daemonSetManifest('logs'))) };

    expect(await succeeds('plan -f $MANIFEST', { files })).toContain('default/logs');
  });

  test.each([
    ['a base', yaml(daemonSetManifest('sensor-v2')), '(replaced by default/sensor-v2)'],
    ['a Service alone', 'kind: Service', 'the DaemonSet is deleted'],
    ["eksctl's ClusterConfig", yaml(clusterConfig({})), 'node group batch'],
    ["Terraform's JSON", json(terraformPlan(groupChange({}))), 'node group batch'],
  ])('plan reads %s', async (_, input, says) => {
    const files = { INPUT: fileWith(input), BASE: fileWith(yaml(sensor)) };

    expect(await succeeds('plan -f $INPUT --base $BASE', { files, worst: 1 })).toContain(says);
  });

  test("scan logs in through a kubeconfig's auth-provider", async () => {
    const config = JSON.parse(await lab.cluster.kubectl('config', 'view', '--raw', '-o', 'json'));
    const login = { 'access-token': lab.cluster.credentials.token, expiry: '2100-01-01T00:00:00Z' };
    config.users[0].user = { 'auth-provider': { name: 'gcp', config: login } };

    expect(await succeeds('scan -o json', { env: { KUBECONFIG: fileWith(json(config)) } })).toContain('sensor');
  });

  test('serve', async () => {
    const port = await freePort();
    const launch = { command: cli.commandLine(['serve', `--port=${port}`]), env: lab.env };
    const server = lab.cluster.workspace.service('serve', launch, async () => (await page(port, '/readyz')) === 'ok\n');
    await server.start();

    expect(await page(port, '/metrics')).toContain('daemonset="sensor"');
    expect(await page(port, '/')).toContain('<script type="module">');
    await server.stop();
  });

  test('startup', async () => {
    const port = await freePort();
    const launch = { command: cli.commandLine(['startup', `--port=${port}`]), env: lab.env };
    const lifter = lab.cluster.workspace.service(
      'startup',
      launch,
      async () => (await page(port, '/readyz')) === 'ok\n',
    );
    await lifter.start();

    expect(await openerOf('a')).toBe('lifter');
    await lifter.stop('SIGTERM');
  });
});

describe('completion', () => {
  const envOf = () => ({ ...lab.env, PATH: `${cli.bin}:${process.env.PATH}` });

  test('names the nodes', async () => {
    expect(await succeeds('__complete drain ')).toBe('a\nb\n:4\n');
  });

  test.each([
    ['expl', 'explain '],
    ['explain def', 'explain default/sensor '],
    ['scan --output=j', 'scan --output=json '],
    ['scan --config every', 'scan --config everything.yaml '],
    ['drain --timeout every', 'drain --timeout every'],
    ['scan --kubeconfig eks --context=arn:aws:e', 'scan --kubeconfig eks --context=arn:aws:eks:cluster/prod '],
    ['scan --kubeconfig eks --context odd', 'scan --kubeconfig eks --context odd\\ \\$\\(name\\) '],
  ])('in bash, a tab after "%s" gives "%s"', async (typed, completed) => {
    const contexts = [{ name: 'arn:aws:eks:cluster/prod' }, { name: 'odd $(name)' }];
    const script = await succeeds('completion bash');
    const cwd = folderWith({ 'everything.yaml': '', eks: json({ contexts }), script });
    // Ctrl-A and # make a comment of the line, which goes to the history.
    const input = `source ./script\neverynode ${typed}\t\u0001#\nhistory 2\n`;

    const { stdout } = await run(['bash', '--norc', '-i'], { cwd, input, env: { ...envOf(), TERM: 'xterm' } });

    expect(/#everynode (.*)/.exec(stdout)?.[1]).toBe(completed);
  });

  test.each([
    [['expl'], /^explain\tshow why.*\n:4\n$/],
    [['explain', 'default/sensor', ''], /^a\nb\n:4\n$/],
    [['scan', '--output=j'], /^json\n:4\n$/],
    [['scan', '--config', ''], /^:0\n$/],
  ])('kubectl completes its plugin after %j', async (words, answer) => {
    expect((await run(['kubectl', '__complete', 'everynode', ...words], { env: envOf() })).stdout).toMatch(answer);
  });
});

describe('the script in the ConfigMaps', () => {
  /** Runs the Deployment's command on its ConfigMaps, as its pod would, until it is ready. */
  async function startPod(name: string, flags: string, port: number, { args = [], env }) {
    const { items } = JSON.parse(await succeeds(`manifests ${flags} -o json`));
    const { workspace } = lab.cluster;
    const folder = workspace.path(name);
    mkdirSync(folder);
    for (const [part, content] of items.flatMap(({ binaryData = {} }) => Object.entries(binaryData))) {
      writeFileSync(join(folder, part), content, 'base64');
    }
    const [container] = items.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers;
    const command = [...container.command, ...args].map((word) => word.replaceAll(SCRIPT_FOLDER, folder));
    const given = Object.fromEntries(container.env.map(({ name, value }) => [name, value]));
    const launch = { command, env: { EVERYNODE_STARTUP: given.EVERYNODE_STARTUP, ...env } };
    await workspace.service(name, launch, async () => (await page(port, '/readyz')) === 'ok\n').start();
  }

  test('of serve gives metrics and the map', async () => {
    const port = await freePort();
    await startPod('serve-pod', '--serve', port, { args: ['serve', `--port=${port}`], env: lab.env });

    expect(await page(port, '/metrics')).toContain('daemonset="sensor"');
    expect(await page(port, '/')).toContain('<script type="module">');
  });

  test('of the lifter opens a node', async () => {
    const port = await freePort();
    const env = { KUBECONFIG: lab.env.KUBECONFIG, EVERYNODE_HTTP_HOST: '127.0.0.1', EVERYNODE_HTTP_PORT: `${port}` };
    await startPod('lifter-pod', '--startup', port, { env });

    expect(await openerOf('b')).toBe('lifter');
    expect(await page(port, '/metrics')).toContain('everynode_startup_closed_nodes');
  });

  test('of the forwarder watches the cluster and publishes', async () => {
    const port = await freePort();
    const env = {
      ...lab.moto.env,
      AWS_ACCESS_KEY_ID: FORWARDER_KEY,
      KUBECONFIG: (await lab.cluster.identity(NAMESPACE, 'forwarder')).kubeconfig,
      EVERYNODE_CLUSTER: 'lab',
      EVERYNODE_BUS: names.bus('lab'),
      EVERYNODE_HTTP_HOST: '127.0.0.1',
      EVERYNODE_HTTP_PORT: `${port}`,
    };
    await startPod('forwarder-pod', '--from-settings --config $SETTINGS', port, { env });

    expect(await page(port, '/metrics')).toMatch(/^everynode_forwarder_published_total\{type="Resync Needed"\} [1-9]/m);
  });
});

describe('on a stack', () => {
  test.each([
    ['manifests --config $SETTINGS', 'kind: Deployment'],
    ['install --yes --config $SETTINGS', /forwarder/],
    ['findings --cluster lab -o json', '"findings": []'],
    ['findings --fleet $FLEET -o json', '"findings": []'],
    ['pause --cluster lab', /paused/i],
    ['resume --cluster lab', /resumed/i],
    ['pause --fleet $FLEET', /paused/i],
    ['resume --fleet $FLEET', /resumed/i],
    ['silence --cluster lab --node a --for 1h --reason repairs', /s-\w{8}/],
    ['history --cluster lab', 'No attempts.'],
  ])('%s', async (line, says) => {
    expect(await succeeds(line)).toMatch(says);
  });

  // A stack this young has been blind for most of any period, and its forwarder has no real pod, so the status may be 1.
  test.each([
    ['report --cluster lab -o html', '</html>'],
    ['report --fleet $FLEET -o json', '"result"'],
    ['doctor --config $SETTINGS', /^functions +pass[^]*^round-trip +pass/m],
    ['doctor --drill --yes --config $SETTINGS', /^recovery +pass[^]*^cleanup +pass[^]*^alarm +pass/m],
    ['doctor --fleet $FLEET -o json', '"checks"'],
  ])('%s', async (line, says) => {
    expect(await succeeds(line, { worst: 1 })).toMatch(says);
  });

  test.each([
    // The pipeline may record it before the command's only look.
    ['approve $ID --wait 0s', /^Sent\. The pipeline has not recorded|^Approved: a change/],
    ['deny $ID', 'Denied: a change'],
  ])('%s', async (line, says) => {
    const approvals = new Approvals(new DynamoTable(names.table('lab'), lab.moto.clientConfig));
    const request = { subject: line, change: 'a change', risk: 'none', expiresAt: Date.now() + HOUR_MS };
    const { id } = await approvals.request(request);

    expect(await succeeds(`${line.replace('$ID', id)} --cluster lab`)).toMatch(says);
    await eventually('the decision is recorded', async () => (await approvals.get(id)).decidedBy);
  });

  test('click-key', async () => {
    const address = `${ACCOUNT}/${REGION}/lab`;
    const secret = { Name: 'signing', SecretString: json({ signingSecret: 'a'.repeat(32) }) };
    await new SecretsManager(lab.moto.clientConfig).createSecret(secret);
    const files = { RECEIVER: fileWith(json({ version: 1, secret: secret.Name, clusters: [{ address }] })) };

    expect(await succeeds(`click-key ${address} --receiver $RECEIVER`, { files })).toContain('{"clickKey":"');
  });

  // The SDK loads each kind of login only when a profile asks for it.
  const role = `role_arn = arn:aws:iam::${ACCOUNT}:role/operator`;
  const keys = 'aws_access_key_id = lab\naws_secret_access_key = lab';
  const printedKeys = json({ Version: 1, AccessKeyId: 'lab', SecretAccessKey: 'lab' });
  test.each([
    ['keys', () => keys],
    ['a process', () => `credential_process = cat ${fileWith(printedKeys)}`],
    ['a role', () => `${role}\nsource_profile = hub\n[profile hub]\n${keys}`],
    ['a web identity', () => `${role}\nweb_identity_token_file = ${fileWith('token')}`],
  ])('findings logs in to AWS with %s', async (_, profile) => {
    const login = { AWS_PROFILE: 'own', AWS_CONFIG_FILE: fileWith(`[profile own]\n${profile()}\n`) };
    const env = { ...login, AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };

    expect(await succeeds('findings --cluster lab -o json', { env })).toContain('"findings": []');
  });

  test('uninstall', async () => {
    await succeeds('uninstall --yes');

    expect(await lab.cluster.kubectl('get', 'clusterroles', '-o', 'name')).not.toContain('everynode');
  });
});

describe('the tests above', () => {
  test('have run every command', () => {
    const commands = createProgram(() => undefined).commands.map((command) => command.name());

    expect(new Set(cli.commandsRun.map(([command]) => command))).toEqual(new Set([...commands, '__complete']));
  });

  test('have run every module that the CLI loads lazily', () => {
    expect(cli.lazyModules()).not.toEqual([]);
    expect(cli.lazyModules().filter(({ loaded }) => !loaded)).toEqual([]);
  });
});

test('every chunk loads, including those that only a library asks for', async () => {
  const script = 'for (const file of process.argv.splice(1)) await import(file);';
  const chunks = cli.chunkFiles.filter((file) => !file.endsWith('/everynode.js'));

  expect(await run([process.execPath, '-e', script, ...chunks])).toEqual({ status: 0, stdout: '', stderr: '' });
});
