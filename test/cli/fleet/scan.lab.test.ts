import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { shellCommand } from '../../../lib/base/shell.ts';
import { daemonSetManifest } from '../../builders/manifests.ts';
import { eventually, freePort, startCluster } from '../../lab/index.ts';
import { CLI } from '../../lab/lab.ts';
import { UNRULY } from '../../scan/scans.ts';
import { everynode, run } from '../../support/run.ts';

const QUOTED = `it's, a=b $(echo ran)`;
const sensor = daemonSetManifest('sensor', { namespace: 'default' });
const logs = daemonSetManifest('logs', { namespace: 'default' });
const silent = createServer((socket) => socket.resume());

let east, west, kubeconfig, eastSettings;
beforeAll(async () => {
  [east, west] = await Promise.all([startCluster({ nodes: ['e1', 'e2'] }), startCluster({ nodes: ['w1'] })]);
  await Promise.all([east.apply(sensor), west.apply(logs), once(silent.listen(0, '127.0.0.1'), 'listening')]);
  await Promise.all([east.readyPods(sensor, 'e1', 'e2'), west.readyPods(logs, 'w1')]);
  await eventually('the status is current', async () => (await west.get(logs)).status.numberReady === 1);
  await east.kubectl('taint', 'node', 'e2', 'dedicated=gpu:NoExecute');
  await eventually('e2 has lost its pod', async () => (await east.podsOf(sensor, 'e2')).length === 0);

  const { credentials: powerless } = await west.identity('default', 'default');
  const plugin = (script) => ({
    exec: {
      apiVersion: 'client.authentication.k8s.io/v1',
      interactiveMode: 'Never',
      command: 'sh',
      args: ['-c', script],
    },
  });
  const answer = JSON.stringify({ status: { token: west.credentials.token } });
  const contexts = {
    silent: { ...west.credentials, server: `https://127.0.0.1:${silent.address().port}` },
    'login-hangs': { ...west.credentials, user: plugin(`echo $$ > ${east.workspace.path('pid')}; exec sleep 600`) },
    'login-fails': { ...west.credentials, user: plugin('exit 3') },
    [UNRULY]: { ...west.credentials, server: `https://127.0.0.1:${await freePort()}` },
    expired: { ...west.credentials, token: east.credentials.token + 'x' },
    powerless,
    [QUOTED]: east.credentials,
    west: { ...west.credentials, user: plugin(`echo '${answer}'`) },
  };
  const listOf = (entryOf) => Object.entries(contexts).map(([name, fields]) => ({ name, ...entryOf(fields, name) }));
  kubeconfig = east.workspace.write(
    'fleet.kubeconfig',
    JSON.stringify({
      'current-context': 'west',
      clusters: listOf(({ server, certificateAuthority }) => ({
        cluster: { server, 'certificate-authority-data': btoa(certificateAuthority) },
      })),
      users: listOf(({ token, user = { token } }) => ({ user })),
      contexts: listOf((_, name) => ({ context: { cluster: name, user: name } })),
    }),
  );
  const settings = {
    version: 1,
    cluster: 'east',
    required: [{ daemonSet: 'default/sensor' }],
    grace: { excluded: '0s' },
  };
  eastSettings = `${QUOTED}=${east.workspace.write('east.json', JSON.stringify(settings))}`;
});
afterAll(() => Promise.all([east?.stop(), west?.stop(), silent.close()]));

const scan = (...args: string[]) => everynode(['scan', ...args], { env: { KUBECONFIG: kubeconfig } });

test('each way of failing is reported, and hides no cluster that comes after it', async () => {
  const { status, stdout, stderr } = await scan('--all-contexts', '--timeout', '5s', '-o', 'json');
  const { summary, clusters } = JSON.parse(stdout);

  const failed = (context, says) => ({ context, exitStatus: 2, error: expect.stringContaining(says) });
  expect(clusters).toMatchObject([
    failed('silent', 'gave up waiting for the cluster after 5s'),
    failed('login-hangs', 'gave up waiting for its credential plugin'),
    failed('login-fails', 'ended with status 3'),
    failed(UNRULY, "kubectl cluster-info '--context="),
    failed('expired', 'kubectl auth whoami --context=expired'),
    failed('powerless', 'kubectl auth can-i --list --context=powerless'),
    { context: QUOTED, result: { schemaVersion: 1, nodeCount: 2, daemonSets: [{ name: 'default/sensor' }] } },
    { context: 'west', exitStatus: 0, result: { nodeCount: 1, daemonSets: [{ name: 'default/logs' }] } },
  ]);
  expect({ status, summary }).toMatchObject({ status: 2, summary: { clusters: 8, failed: 6 } });
  expect(stderr).toContain('everynode: silent: gave up');
  expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  const pid = Number(readFileSync(east.workspace.path('pid'), 'utf8'));
  await eventually(
    'the plugin has ended',
    async () => !/^[^Z]/.test((await run(['ps', '-o', 'stat=', '-p', `${pid}`])).stdout),
  );
});

test.each([
  ['expired', 'auth whoami'],
  ['powerless', 'auth can-i --list'],
])('the advice for the one context %s names it too', async (context, words) => {
  expect((await scan('--context', context)).stderr).toContain(`kubectl ${words} --context=${context}`);
});

test("one cluster's settings judge no other, and its commands reach it", async () => {
  const { status, stdout } = await scan(
    '--contexts',
    QUOTED,
    '--contexts',
    'west',
    '--config-for',
    eastSettings,
    '-o',
    'json',
  );
  const [{ result: ofEast }, { result: ofWest }] = JSON.parse(stdout).clusters;

  expect(status).toBe(1);
  expect(ofWest).toMatchObject({ findings: [], settling: [], warnings: [] });
  expect(ofEast.findings).toMatchObject([{ rule: 'excluded', node: 'e2' }]);
  // West is the current context, and has no such DaemonSet.
  const copied = await run(['sh', '-c', `${ofEast.findings[0].nextStep.command} --dry-run=server`], {
    env: { KUBECONFIG: kubeconfig },
  });
  expect(copied).toMatchObject({ status: 0, stdout: expect.stringContaining('sensor') });
});

test('a command names the context that was scanned, although that was only the current one', async () => {
  const settings = { version: 1, cluster: 'west', required: [{ daemonSet: 'default/lost' }], grace: { absent: '0s' } };
  const { stdout } = await scan('--config', west.workspace.write('west.json', JSON.stringify(settings)));
  const { stdout: ofEast } = await scan('--contexts', QUOTED, '--config-for', eastSettings);
  const commandIn = (text) => /^ {2}((?:kubectl|everynode) .*)$/m.exec(text)[1];

  expect(commandIn(stdout)).toContain(` --kubeconfig=${kubeconfig} --context=west`);
  // Without KUBECONFIG, as in another shell.
  const script = `everynode() { ${shellCommand(CLI)} "$@"; }\n${commandIn(ofEast)}`;
  expect((await run(['sh', '-c', script], { env: { KUBECONFIG: '/nonexistent' } })).stdout).toMatch(
    /^\S+sensor on e2.*: finding \(excluded\//,
  );
});

test('the table ends with a row for each cluster', async () => {
  const { status, stdout } = await scan('--contexts', 'west, typo', '--contexts', UNRULY);

  expect(status).toBe(2);
  expect(stdout).toContain('== typo ==\nthe kubeconfig has no usable context "typo"');
  expect(stdout).toMatch(/^west +1 +1 +1 of 1 +No findings\ntypo +could not be read$/m);
  expect(stdout).toContain('3 clusters: 1 clean, 2 could not be read (typo, \\u001b[2J');
});

test('metrics have the context, and say which could not be read', async () => {
  const { stdout } = await scan('--contexts', 'west,expired', '-o', 'prometheus');

  expect(stdout).toContain('everynode_scan_success{context="west"} 1\neverynode_scan_success{context="expired"} 0');
  expect(stdout).toContain('everynode_nodes_covered{namespace="default",daemonset="logs",context="west"} 1');
  expect(await run(['promtool', 'check', 'metrics'], { input: stdout })).toMatchObject({ status: 0 });
});
