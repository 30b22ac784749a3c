import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { compactPod } from '../../lib/kubernetes/compact/pod.ts';
import { readPage } from '../../lib/kubernetes/list-page.ts';
import { paths } from '../../lib/kubernetes/paths.ts';
import { aPod, startCluster } from '../lab/index.ts';

const PODS = 40;
const main = { name: 'main', image: 'example.test/app:1', env: [{ name: 'PADDING', value: 'é'.repeat(8000) }] };

describe.each([
  ['the pinned Kubernetes', {}],
  ['Kubernetes 1.18', { version: '1.18' }],
])('a page from %s', (_, options) => {
  let cluster;

  beforeAll(async () => {
    cluster = await startCluster(options);
    await Promise.all(
      Array.from({ length: PODS }, (_, index) =>
        cluster.apply(aPod(`pod-${index}`, { containers: [main], schedulerName: 'none' })),
      ),
    );
  });
  afterAll(() => cluster?.stop());

  test('is parsed while it arrives', async () => {
    const response = await cluster.api.open({ method: 'GET', path: paths.pods() });
    let chunks = 0;
    async function* counted() {
      for await (const chunk of response.setEncoding('utf8')) {
        chunks++;
        yield chunk;
      }
    }
    const { kept: arrivedWith } = await readPage(counted(), () => chunks);

    expect(arrivedWith).toHaveLength(PODS);
    expect(new Set(arrivedWith).size).toBeGreaterThan(1);
  });

  test('gives the pods of a whole parse, and abridged the same to judge', async () => {
    const { items } = await cluster.api.get(paths.pods());

    expect(await cluster.api.list(paths.pods(), { limit: '15' }, (pod) => pod)).toEqual(items);
    expect(await cluster.api.list(paths.pods(), {}, compactPod, { abridged: true })).toEqual(items.map(compactPod));
  });
});
