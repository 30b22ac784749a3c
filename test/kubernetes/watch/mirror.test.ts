import { expect, test } from '@jest/globals';
import { Mirror } from '../../../lib/kubernetes/watch/mirror.ts';
import { ScriptedServer } from '../../support/scripted-server.ts';

const thing = (uid: string, colour = 'red') => ({ metadata: { uid }, colour });

test.each([
  { story: 'changes nothing', items: [thing('a'), thing('b')], changed: [] },
  { story: 'drops what has gone', items: [thing('b')], changed: ['a'] },
  { story: 'drops what has gone, although as many have come', items: [thing('b'), thing('c')], changed: ['c', 'a'] },
  { story: 'keeps what has changed', items: [thing('b', 'blue')], changed: ['b', 'a'] },
])('a second list $story', async ({ items, changed }) => {
  const server = await ScriptedServer.start();
  const changes = [];
  const source = { path: '/things', compact: (item) => item, nodeOf: ({ metadata }) => metadata.uid };
  const mirror = new Mirror(source, (uid) => uid && changes.push(uid));
  async function list(listed: object[]) {
    changes.length = 0;
    const settled = mirror.relist(server.api());
    (await server.next('GET /things')).list(listed);
    (await server.next('WATCH /things')).open();
    await settled;
  }

  await list([thing('a'), thing('b')]);
  await list(items);
  mirror.stop();
  await server.close();

  expect(mirror.values()).toEqual(items);
  expect(changes).toEqual(changed);
});

test('a list after a failure does not hold the old objects beside the new', async () => {
  const server = await ScriptedServer.start();
  const mirror = new Mirror({ path: '/things', compact: (item) => item }, () => undefined);
  const first = mirror.relist(server.api());
  (await server.next('GET /things')).list([thing('a')]);
  (await server.next('WATCH /things')).refuse(500);
  await first;

  const second = mirror.relist(server.api());
  const list = await server.next('GET /things');
  const meanwhile = mirror.values();
  list.list([thing('b')]);
  (await server.next('WATCH /things')).open();
  await second;
  mirror.stop();
  await server.close();

  expect(meanwhile).toEqual([]);
  expect(mirror.values()).toEqual([thing('b')]);
});
