import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { parseSettings } from '../../lib/pipeline/settings.ts';
import { ownershipByName } from '../../lib/scan/whose-settings.ts';
import { node } from '../builders/objects.ts';
import { closedAfterTest, startCluster } from '../released/stand-ins.ts';
import { useFolders } from '../support/folders.ts';
import { everynodeInProcess } from '../support/in-process.ts';
import { ROOT, run } from '../support/run.ts';

const { fileWith, folderWith } = useFolders();

const UIDS = { prod: '11111111-1111-4111-8111-111111111111', staging: '22222222-2222-4222-8222-222222222222' };
const HANDWRITTEN = { version: 1, cluster: 'prod', required: [{ daemonSet: 'kube-system/sensor' }] };
const OF_PROD = { ...HANDWRITTEN, clusterUid: UIDS.prod };
const USING = 'Using ./everynode.yaml, the settings of prod';
const DUMP = join(ROOT, 'test/fixtures/clusters/controller-lost-a-node/cluster.json');

/** Makes a folder with these settings, and gives a kubeconfig whose contexts lead to the named clusters. The first is current. */
async function inFolderWith(settings, contexts: Record<string, keyof typeof UIDS>, name = 'everynode.yaml') {
  const config = { clusters: [], contexts: [], users: [], 'current-context': Object.keys(contexts)[0] };
  const writes = [];
  for (const [context, cluster] of Object.entries(contexts)) {
    const server = closedAfterTest(
      await startCluster({
        '/api/v1/namespaces/kube-system': { metadata: { uid: UIDS[cluster] } },
        '/api/v1/nodes': { kind: 'NodeList', metadata: {}, items: [node('a')] },
        '/api/v1/nodes/a': node('a'),
      }),
    );
    const own = JSON.parse(server.kubeconfig);
    writes.push(server.writes);
    config.users = own.users;
    config.clusters.push({ ...own.clusters[0], name: context });
    config.contexts.push({ name: context, context: { ...own.contexts[0].context, cluster: context } });
  }
  const cwd = folderWith({ [name]: typeof settings === 'string' ? settings : JSON.stringify(settings) });
  const env = { KUBECONFIG: fileWith(JSON.stringify(config)) };
  return { cwd, env, writes, everynode: (line) => everynodeInProcess(line.split(' '), { env, cwd }) };
}

const requiresSensor = (report) => [...report.findings, ...report.settling].some(({ rule }) => rule === 'absent');

describe('scan', () => {
  test.each([
    ['the UID is that of the file', OF_PROD, { tunnel: 'prod' }, '', true, `${USING}.\n`],
    ['the context is named for the file', HANDWRITTEN, { prod: 'prod' }, '', true, `${USING}.\n`],
    ['the UID is that of another', OF_PROD, { tunnel: 'staging' }, '', false, /^Not using .* is another cluster/],
    ['another context has its name', HANDWRITTEN, { staging: 'staging', prod: 'prod' }, '', false, /^Not using/],
    ['--context chooses it', OF_PROD, { a: 'staging', b: 'prod' }, ' --context b', true, `${USING}.\n`],
    ['nothing tells', HANDWRITTEN, { tunnel: 'prod' }, '', true, /but nothing shows that the context tunnel/],
    ['it is turned off', OF_PROD, { prod: 'prod' }, ' --no-config', false, /^$/],
    ['it is broken and turned off', 'a: [', { prod: 'prod' }, ' --no-config', false, /^$/],
    ['it is named', HANDWRITTEN, { staging: 'staging' }, ' --config everynode.yaml', true, /^$/],
    [
      'it is named by mistake',
      OF_PROD,
      { staging: 'staging' },
      ' --config everynode.yaml',
      true,
      /^Warning: .* is for prod/,
    ],
    ['a dump is judged', OF_PROD, {}, ` -f ${DUMP}`, true, /If the dump is of another cluster, add --no-config/],
  ])('where %s', async (_, settings, contexts, flags, isUsed, says) => {
    const { everynode } = await inFolderWith(settings, contexts);

    const { stdout, stderr } = await everynode(`scan -o json${flags}`);

    expect(stderr).toMatch(says);
    expect(requiresSensor(JSON.parse(stdout))).toBe(isUsed);
  });

  test.each(['', 'a: [', 'version: 1'])('refuses the broken file %j, and says how to run without it', async (text) => {
    const { everynode } = await inFolderWith(text, { prod: 'prod' });

    expect(await everynode('scan')).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('add --no-config'),
    });
  });

  test('does not pass over everynode.yml in silence', async () => {
    const { everynode } = await inFolderWith(OF_PROD, { prod: 'prod' }, 'everynode.yml');

    expect((await everynode('scan')).stderr).toContain('rename it to everynode.yaml');
  });

  test.each([
    ['', OF_PROD, [false, true], `${USING}, only for b.\n`],
    ['', HANDWRITTEN, [false, false], 'add --config-for CONTEXT=everynode.yaml'],
    [' --config-for a=everynode.yaml', HANDWRITTEN, [true, false], /^$/],
    [' --no-config', OF_PROD, [false, false], /^$/],
  ])('--all-contexts%s uses the file only for its own cluster', async (flags, settings, used, says) => {
    const { everynode } = await inFolderWith(settings, { a: 'staging', b: 'prod' });

    const { stdout, stderr } = await everynode(`scan --all-contexts -o json${flags}`);

    expect(stderr).toMatch(says);
    expect(JSON.parse(stdout).clusters.map(({ result }) => requiresSensor(result))).toEqual(used);
  });
});

test.each([
  'explain kube-system/sensor',
  'plan --label a=b',
  'wait ns/agent',
  'fix --dry-run',
  'drain a --dry-run',
  'undrain a --dry-run',
  'admit a',
  'manifests --without-stack',
  'findings',
])('%s says that it uses the file', async (line) => {
  const { everynode } = await inFolderWith(OF_PROD, { tunnel: 'prod' });

  expect((await everynode(line)).stderr).toContain(`${USING}.\n`);
});

test.each(['scan', 'scan --all-contexts', 'plan --label a=b', 'wait ns/agent', 'serve --port 0', 'fix --yes'])(
  '%s does not pass a cluster that may have been rebuilt',
  async (line) => {
    const { everynode } = await inFolderWith(OF_PROD, { prod: 'staging' });

    const { status, stdout, stderr } = await everynode(line);

    expect(status).toBe(2);
    expect(stdout + stderr).toContain('If prod was rebuilt, remove clusterUid');
  },
);

describe.each(['fix --yes', 'drain a --yes', 'undrain a', 'startup --port 0', 'admit a'])(
  '%s changes nothing',
  (line) => {
    test.each([
      ['on another cluster', OF_PROD, '', 'is another cluster. Choose its --context, or add --no-config'],
      ['on one that cannot be told', HANDWRITTEN, '', 'If it is, add --config everynode.yaml'],
      ["with another cluster's file named", OF_PROD, ' --config everynode.yaml', 'remove clusterUid'],
    ])('%s', async (_, settings, flags, says) => {
      const { everynode, writes } = await inFolderWith(settings, { staging: 'staging' });

      expect(await everynode(line + flags)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(says) });
      expect(writes.flat()).toEqual([]);
    });
  },
);

test('after init > everynode.yaml, a scan uses the file, whatever the context is called', async () => {
  const { cwd, env, everynode } = await inFolderWith('', { default: 'prod' });

  await run(
    ['sh', '-c', '"$0" "$1" init --name prod > everynode.yaml', process.execPath, join(ROOT, 'bin/everynode.ts')],
    { cwd, env },
  );

  expect(readFileSync(join(cwd, 'everynode.yaml'), 'utf8')).toContain(`clusterUid: ${UIDS.prod}`);
  expect(await everynode('scan')).toMatchObject({ status: 0, stderr: `${USING}.\n` });
});

test('a kuberc that points kubectl drain at another cluster stops a drain, and no scan', async () => {
  const { cwd, env, writes } = await inFolderWith(OF_PROD, { prod: 'prod', staging: 'staging' });
  const KUBERC = fileWith('defaults: [{command: drain, options: [{name: context, default: staging}]}]');
  const everynode = (...words) => everynodeInProcess([...words, '--no-config'], { env: { ...env, KUBERC }, cwd });

  expect(await everynode('drain', 'a')).toMatchObject({ status: 2, stderr: expect.stringContaining('add --context') });
  expect(await everynode('scan')).toMatchObject({ status: 0 });
  expect(writes.flat()).toEqual([]);
});

const eks = (region, name) => `arn:aws:eks:${region}:111122223333:cluster/${name}`;

test.each([
  ['own', { eks: {} }, [eks('eu-west-1', 'prod')]],
  ['own', { eks: { name: 'Shop' } }, ['ana@Shop.eu-west-1.eksctl.io']],
  ['other', { eks: {} }, [eks('eu-west-1', 'staging')]],
  ['other', { eks: { name: 'Shop' } }, [eks('eu-west-1', 'prod')]],
  ['unknown', { eks: {} }, [eks('eu-west-1', 'prod'), eks('us-east-1', 'prod')]],
  ['unknown', { cluster: 'kubernetes' }, ['kubernetes-admin@kubernetes']],
])('by names it is %s for %j, with the contexts %j', (ownership, fields, contexts) => {
  expect(ownershipByName(parseSettings({ ...HANDWRITTEN, ...fields }), contexts[0], contexts)).toBe(ownership);
});
