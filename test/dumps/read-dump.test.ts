import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import { readDump } from '../../lib/dumps/read-dump.ts';
import { useFolders } from '../support/folders.ts';
import { aList, json, ofKind, recorded, typedList, without, yaml } from './samples.ts';

const { fileWith, folderWith } = useFolders();
const viewOf = async (content: string | Buffer) => (await readDump([fileWith(content)])).view;

const KINDS = ['Node', 'DaemonSet', 'ControllerRevision', 'Pod', 'Event'];
const JSON_LIST = json(aList(recorded()));
const YAML_LIST = yaml(aList(recorded()));
const WARNINGS = 'Warning: v1 Endpoints is deprecated\nE0101 10:00:00.1 7 memcache.go:287] "failed" err={"a": [1}\n';
const LOGS = `==== START logs for container c of pod a/b ====\n{"kind":"Node",\nitems:\nerror: x==== END logs for container c of pod a/b ====\n`;
const typed = KINDS.map((kind) => typedList(kind));
const crlf = (text: string) => text.replaceAll('\n', '\r\n');
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const inEventsGroup = ({ involvedObject, message, lastTimestamp, ...rest }) => ({
  ...rest,
  apiVersion: 'events.k8s.io/v1',
  regarding: involvedObject,
  note: message,
  deprecatedLastTimestamp: lastTimestamp,
});
const paged = (from: number, to: number, metadata: object) =>
  json(typedList('Pod', ofKind('Pod').slice(from, to), { resourceVersion: '9', ...metadata }));
const ALL_BUT_PODS = json(aList(without('Pod')));

describe('reads the same cluster from', () => {
  test.each(
    Object.entries({
      'a YAML List': YAML_LIST,
      'JSON on one line': JSON.stringify(aList(recorded())),
      'YAML with times as PyYAML writes them': YAML_LIST.replace(/T([\d:]{8})Z/g, ' $1+00:00'),
      'a bare array': json(recorded()),
      'an array of lists': json(typed),
      'one object per line': recorded()
        .map((item) => JSON.stringify(item))
        .join('\n'),
      'YAML documents': `# saved by hand\n---\n${recorded().map(yaml).join('---\n')}...\n`,
      'YAML in flow style': `---\n${JSON_LIST}`,
      'YAML lists appended to one file': KINDS.map((kind) => yaml(aList(ofKind(kind)))).join(''),
      'typed lists that give their kind last': typed.map(json).join(''),
      'JSON lists with logs between them': typed.map(json).join(LOGS),
      'YAML lists with logs between them': typed.map(yaml).join(LOGS),
      'every page of a list': ALL_BUT_PODS + paged(0, 2, { continue: 'x', remainingItemCount: 1 }) + paged(2, 3, {}),
      'the same List twice': JSON_LIST + JSON_LIST,
      'Events of the newer group': json(aList([...without('Event'), ...ofKind('Event').map(inEventsGroup)])),
      'a list with a custom resource called Node': json(
        aList([...recorded(), { apiVersion: 'longhorn.io/v1', kind: 'Node', metadata: { name: 'disk' } }]),
      ),
      'JSON under warnings and a prompt': `[me@host ~]$ kubectl get\n${WARNINGS}${JSON_LIST}`,
      'YAML between warnings': WARNINGS + YAML_LIST + WARNINGS,
      'YAML with a byte-order mark and CRLF': `\uFEFF${crlf(YAML_LIST)}`,
      "PowerShell's UTF-16": utf16(`\uFEFF${crlf(JSON_LIST)}`),
      'big-endian UTF-16 without a mark': utf16(YAML_LIST).swap16(),
      'gzipped UTF-16': gzipSync(utf16(`\uFEFF${JSON_LIST}`)),
    }),
  )('%s', async (_, content) => {
    const view = await viewOf(content);

    expect(view).toEqual(await viewOf(JSON_LIST));
    expect([view.nodes.length, view.pods.length, view.createEvents.length]).toEqual([4, 3, 3]);
  });

  test('a folder, whatever else lies in it', async () => {
    const folder = folderWith({
      'nodes.json': json(typedList('Node')),
      'version.json': '{"clientVersion":{}}',
      'kube-system/pods.yaml.gz': gzipSync(yaml(typedList('Pod'))),
      'kube-system/rest.yml': yaml(aList(without('Node', without('Pod')))),
      'kube-system/cni-1/logs.txt': '{ not JSON',
    });

    expect((await readDump([folder])).view).toEqual(await viewOf(JSON_LIST));
  });
});

test('of one object in two files, keeps the later whichever file comes first', async () => {
  const [node] = ofKind('Node');
  const later = { ...node, metadata: { ...node.metadata, resourceVersion: '100000' }, spec: { unschedulable: true } };
  const files = [fileWith(json(later)), fileWith(JSON_LIST)];

  for (const order of [files, files.toReversed()]) {
    expect((await readDump(order)).view.nodes.map(({ cordoned }) => cordoned)).toEqual([true, false, false, false]);
  }
});

test('reads a YAML list that is longer than one object may be', async () => {
  const filler = `- kind: ConfigMap\n  data: ${'x'.repeat(2 ** 20)}\n`.repeat(17);

  expect(await viewOf(YAML_LIST.replace('\nkind: List', `\n${filler}kind: List`))).toEqual(await viewOf(JSON_LIST));
});

function edited(kind: string, edit: (object) => unknown) {
  const items = recorded();
  edit(ofKind(kind, items)[0]);
  return json(aList(items));
}
const aliasBomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n');

test.each(
  [
    ['an empty file', '', 'it is empty'],
    ['a web page', '<html>Sign in</html>', 'no Kubernetes objects'],
    ["kubectl's table", 'NAMESPACE   NAME   READY\nkube-system   cni-1   1/1\n', "kubectl's table"],
    ["kubectl's error", 'error: You must be logged in to the server (Unauthorized)\n', 'kubectl said: error: You must'],
    ["the server's refusal", json({ kind: 'Status', message: 'nodes is forbidden' }), 'nodes is forbidden'],
    ['JSON without its end', JSON_LIST.slice(0, -2000), 'cut off'],
    ['JSON without its beginning', JSON_LIST.slice(2000), 'beginning is missing'],
    ['a YAML List without its end', YAML_LIST.slice(0, YAML_LIST.lastIndexOf('\n- ') + 1), 'cut off'],
    ['gzip without its end', gzipSync(JSON_LIST).subarray(0, -4), 'cut off'],
    ['logs that end before the Pods', ALL_BUT_PODS + LOGS.slice(0, 60), 'no Pods'],
    ['one page of a list', ALL_BUT_PODS + paged(0, 2, { continue: 'x' }), 'a page of a longer PodList'],
    [
      'pages with one missing',
      ALL_BUT_PODS + paged(0, 1, { continue: 'x', remainingItemCount: 2 }) + paged(2, 3, {}),
      'a page of a longer PodList',
    ],
    ['a null among the items', json(aList([...recorded(), null])), 'not a JSON object'],
    ['a stranger in a typed list', json(typedList('Pod', ofKind('Node'))), 'worker-1 has no kind'],
    ['a null node name', edited('Pod', (pod) => (pod.spec.nodeName = null)), /Pod kube-system\/cni-.*spec\.nodeName/],
    ['taints as text', edited('Node', (node) => (node.spec.taints = 'none')), /Node worker-1 .*spec\.taints/],
    ['a flag as text', edited('Node', (node) => (node.spec.unschedulable = 'false')), 'spec.unschedulable'],
    ['a local date', edited('Node', (node) => (node.metadata.creationTimestamp = '1/2/2026')), 'expected a time'],
    ['a misspelt kind', edited('Node', (node) => (node.kind = 'NODE')), 'NODE worker-1 is misspelt'],
    ['a manifest', edited('DaemonSet', (set) => delete set.metadata.uid), 'DaemonSet kube-system/cni is not as'],
    ['an xz archive', Buffer.from('fd377a585a00', 'hex'), 'xz archive'],
    ['a key given twice', 'kind: Pod\nspec:\n  a: 1\n  a: 2\n', 'line 4: duplicated mapping key'],
    ['tabs for spaces', 'kind: Pod\nspec:\n\ta: 1\n', /line 3: .*A tab is not allowed/],
    ['deep JSON', `{"a":${'['.repeat(100_000)}`, 'nests deeper'],
    ['deep YAML', `kind: ${'['.repeat(100_000)}`, 'nests deeper'],
    ['an alias that holds itself', 'kind: Pod\nspec: &a [*a]\n', 'nests deeper'],
    ['aliases that multiply', `kind: Pod\na0: &a0 [x]\n${aliasBomb}`, 'cannot be expanded'],
    ['an enormous item', `{"items":[{"a":"${'x'.repeat(17 * 2 ** 20)}`, 'larger than the limit of 16 MiB'],
    ['a gzip bomb', gzipSync(`{"items":[${' '.repeat(48 * 2 ** 20)}`), 'expands more than'],
  ].map(([story, content, says]) => ({ story, content, says })),
)('refuses $story, and says how to make a dump', async ({ content, says }) => {
  const failure = await viewOf(content).catch((error) => error);

  expect(failure.name).toBe('InputError');
  expect(failure.message).toMatch(says);
  expect(failure.message).toContain('kubectl get nodes,daemonsets');
});

test.each([
  { story: 'text', content: JSON_LIST + LOGS.slice(0, 60) },
  { story: 'gzip', content: gzipSync(JSON_LIST + LOGS.slice(0, 60)).subarray(0, -8) },
])('warns of $story that is cut off inside a log, and vouches for no other namespace', async ({ content }) => {
  const { view, warnings } = await readDump([fileWith(content)]);

  expect(view).toEqual({
    ...(await viewOf(JSON_LIST)),
    onlyNamespaces: ['kube-system'],
    wholeNamespaces: undefined,
    mayLackWorkloads: undefined,
  });
  expect(warnings).toEqual([expect.stringContaining("cut off inside a container's log")]);
});

test('names the file of a folder that is at fault', async () => {
  const folder = folderWith({ 'all.json': JSON_LIST, 'pods.json': '{"items": [' });

  await expect(readDump([folder])).rejects.toThrow(`cannot use ${join(folder, 'pods.json')}: it is cut off`);
});

test("keeps a node's IPs, and not its host names", async () => {
  const [node] = ofKind('Node');
  const addresses = [
    { type: 'InternalIP', address: '10.0.3.7' },
    { type: 'Hostname', address: 'ip-10-0-3-7' },
    { type: 'ExternalIP', address: '203.0.113.9' },
  ];
  const view = await viewOf(json(aList([{ ...node, status: { ...node.status, addresses } }, ...without('Node')])));

  expect(view.nodes[0].ips).toEqual(['10.0.3.7', '203.0.113.9']);
});
