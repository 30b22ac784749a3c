import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { daemonPods, nodes } from '../../../lib/forwarder/kinds.ts';
import { compactNode } from '../../../lib/kubernetes/compact/node.ts';
import { compactPod } from '../../../lib/kubernetes/compact/pod.ts';
import { hasStatus } from '../../../lib/kubernetes/errors.ts';
import { paths } from '../../../lib/kubernetes/paths.ts';
import { PROTOBUF } from '../../../lib/kubernetes/protobuf/list.ts';
import { time } from '../../../lib/kubernetes/protobuf/schema.ts';
import { watch } from '../../../lib/kubernetes/watch/stream.ts';
import { nodeManifest, podManifest } from '../../builders/manifests.ts';
import { eventually, startCluster } from '../../lab/index.ts';
import { admitted, aFullNode, aFullPod, aFullWaitingPod } from './full-objects.ts';

/** What a type should decode to, worked out from the same value in JSON. */
function expectedOf(type, json) {
  if (type === time) return Date.parse(json);
  if (type.inner) return expectedOf(type.inner.type, json);
  if (!type.fields) return json;
  const present = Object.entries(type.fields).filter(([name, { rule }]) => json[name] || rule === 'always');
  return Object.fromEntries(
    present.map(([name, { rule, type: inner }]) => {
      if (rule === 'map') return [name, json[name]];
      return [
        name,
        rule === 'repeated' ? json[name].map((each) => expectedOf(inner, each)) : expectedOf(inner, json[name]),
      ];
    }),
  );
}

/** The names of the fields for which no value is at hand, wherever their message is used. */
function unsetFields(lists) {
  const isSet = new Map();
  function visit({ inner, fields }, objects) {
    if (inner) return visit(inner.type, objects);
    for (const [name, field] of Object.entries(fields ?? {})) {
      const found = objects.flatMap((object) => object[name] || []);
      isSet.set(field, { name, set: found.length > 0 || isSet.get(field)?.set });
      if (field.rule !== 'map') visit(field.type, found);
    }
  }
  for (const [type, values] of lists) visit(type, values);
  return [...isSet.values()].filter(({ set }) => !set).map(({ name }) => name);
}

describe.each([
  ['the pinned Kubernetes', { apiServerFlags: { 'feature-gates': 'ImageVolume=true,DRAExtendedResource=true' } }],
  ['Kubernetes 1.18', { version: '1.18' }],
])('a list from %s', (_, options) => {
  const isRecent = !options.version;
  let cluster;

  async function create(path, { status, ...object }) {
    const { metadata } = await cluster.api.send({ method: 'POST', path, body: object });
    if (status) await cluster.api.send({ method: 'PATCH', path: `${path}/${metadata.name}/status`, body: { status } });
  }

  const watchFrom = (resourceVersion: string, target) =>
    watch(cluster.api, target, { resourceVersion, silenceMs: 60_000, signal: new AbortController().signal });

  beforeAll(async () => {
    cluster = await startCluster(options);
    await cluster.apply(isRecent ? admitted : admitted.slice(0, 1));
    await create(paths.pods('default'), podManifest('plain'));
    // Nothing may change between two lists.
    cluster.nodes.stop();
    await Promise.all([cluster.controllerManager.stop(), cluster.scheduler.stop()]);
    for (const node of [nodeManifest('plain'), aFullNode('full')]) await create(paths.nodes(), node);
    await create(paths.pods('default'), aFullWaitingPod('waiting'));
    for (let index = 0; index < 12; index++)
      await create(paths.pods('default'), aFullPod(`full-${index}`, { isRecent }));
    for (const path of [`${paths.pods('default')}/full-0`, paths.node('full')]) {
      await cluster.api.send({ method: 'DELETE', path });
    }
  });
  afterAll(() => cluster?.stop());

  describe.each([
    ['nodes', nodes, compactNode],
    ['pods', daemonPods, compactPod],
  ])('of %s', (_, { path, schema, fields }, compact) => {
    const inBoth = (keep) =>
      Promise.all([{ schema }, {}].map((how) => cluster.api.list(path, { limit: '5' }, keep, how)));

    test('has the same value in protobuf as in JSON, for every field of the schema', async () => {
      const [decoded, parsed] = await inBoth((item) => item);

      expect(decoded.length).toBeGreaterThan(1);
      expect(decoded).toEqual(parsed.map((item) => expectedOf(schema.item, item)));
    });

    test('gives the same model to judge, and the same fields to the forwarder', async () => {
      const [decoded, parsed] = await inBoth((item) => [compact(item), Object.values(fields).map((of) => of(item))]);

      expect(decoded).toEqual(parsed);
    });

    test('has the same objects as a watch in protobuf', async () => {
      const before = await cluster.api.get(path);
      const body = { metadata: { annotations: { watched: 'yes' } } };
      for (const { metadata } of before.items) {
        const own = metadata.namespace ? paths.pod(metadata) : paths.node(metadata.name);
        await cluster.api.send({ method: 'PATCH', path: own, body });
      }
      const listed = await cluster.api.list(path, {}, (item) => item, { schema });
      const watched = [];
      for await (const { type, object } of watchFrom(before.metadata.resourceVersion, { path, schema }))
        if (type === 'MODIFIED' && watched.push(object) === listed.length) break;

      expect(watched).toEqual(listed);
    });
  });

  test('comes compressed, and in protobuf', async () => {
    const body = await cluster.api.open({ method: 'GET', path: paths.pods(), prefer: PROTOBUF });
    const bytes = Buffer.concat(await body.toArray());

    expect(bytes.subarray(0, 4).toString()).toBe('k8s\0');
    expect(body.bytesWritten).toBeLessThan(bytes.length / 10);
  });

  test('is followed by a watch in protobuf, which brings each change with its version', async () => {
    const { metadata } = await cluster.api.get(paths.nodes());
    const path = paths.node('passing');
    await cluster.api.send({ method: 'POST', path: paths.nodes(), body: nodeManifest('passing') });
    const patched = await cluster.api.send({ method: 'PATCH', path, body: { spec: { unschedulable: true } } });
    await cluster.api.send({ method: 'DELETE', path });
    const events = [];
    for await (const event of watchFrom(metadata.resourceVersion, nodes)) {
      if (event.object?.metadata.name === 'passing') events.push(event);
      if (event.type === 'DELETED') break;
    }

    expect(events).toMatchObject([
      { type: 'ADDED', object: { metadata: { creationTimestamp: expect.any(Number) } } },
      {
        type: 'MODIFIED',
        object: { spec: { unschedulable: true } },
        resourceVersion: patched.metadata.resourceVersion,
      },
      { type: 'DELETED' },
    ]);
  });

  test('is refused with its reason', async () => {
    const list = cluster.api.list(paths.pods(), { fieldSelector: 'no=such' }, compactPod, {
      schema: daemonPods.schema,
    });

    await expect(list).rejects.toMatchObject({ status: 400, message: expect.stringContaining('not supported: no') });
  });

  if (isRecent) {
    test('leaves no field of the schemas untried, but for two in the status of a pod that are newer than it', async () => {
      const listOf = async ({ path, schema }) => [schema.item, (await cluster.api.get(path)).items];

      expect(unsetFields(await Promise.all([nodes, daemonPods].map(listOf)))).toEqual([
        'allocatedResources',
        'resources',
      ]);
    });

    test('is followed by a watch that says in protobuf when its version is too old', async () => {
      // It forgets the past events.
      await cluster.apiServer.restart();
      const failure = () => Array.fromAsync(watchFrom('1', nodes)).catch((error) => error);

      await eventually('the watch has expired', async () => hasStatus(await failure(), 410));
      expect((await failure()).message).toContain('too old');
    });
  }
});
