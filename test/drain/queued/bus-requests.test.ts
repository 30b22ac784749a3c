import { describe, expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS } from '../../../lib/base/time.ts';
import { DrainWorld } from '../toy-cluster.ts';
import { AUTO, restoreByCli } from './requested.ts';

describe('requests on the bus', () => {
  async function drainedByRequest() {
    const world = new DrainWorld(AUTO);
    await world.request('Drain Requested', 'a', { id: 'first' });
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a drained']);
    return world;
  }

  test('a copy that arrives after the undrain starts nothing, and a new request does', async () => {
    const world = await drainedByRequest();
    await world.request('Undrain Requested', 'a');
    await world.pass(MINUTE_MS);

    await world.request('Drain Requested', 'a', { id: 'first', at: world.now - 2 * MINUTE_MS });
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a restored']);

    await world.request('Drain Requested', 'a');
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a restored', 'a drained']);
  });

  test('what an operator has undrained is not drained again, however often it was asked for', async () => {
    const world = await drainedByRequest();
    await world.request('Drain Requested', 'a');
    await world.pass(MINUTE_MS);

    await restoreByCli(world, 'a');
    await world.hint('a');
    await world.pass(MINUTE_MS);

    expect(await world.states()).toEqual(['a restored']);
  });

  test.each([
    ['no such node', 'nowhere', 0, 'does not exist'],
    ['a request from long ago', 'a', 3 * HOUR_MS, 'could not start within 2h'],
  ])('%s is answered, and changes nothing', async (_, node, age, reason) => {
    const world = new DrainWorld(AUTO);

    await world.request('Drain Requested', node, { at: world.now - age });
    await world.pass(MINUTE_MS);

    expect(world.news('Drain Cancelled')).toMatchObject([{ summary: expect.stringContaining(reason) }]);
    expect(world.changes).toEqual([]);
  });

  async function drainedByAnnotation() {
    const world = new DrainWorld(AUTO);
    const before = world.now;
    await world.pass(20 * MINUTE_MS);
    await world.annotate('a', 'requested');
    await world.pass(MINUTE_MS);
    return { world, before };
  }

  test('a redriven undrain does not release a node that was drained after it was sent, and a new one does', async () => {
    const { world, before } = await drainedByAnnotation();

    await world.request('Undrain Requested', 'a', { at: before });
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a drained']);

    await world.request('Undrain Requested', 'a');
    await world.pass(MINUTE_MS);
    expect(await world.states()).toEqual(['a restored']);
  });

  test('a redriven request does not repeat a drain that was done without it', async () => {
    const { world, before } = await drainedByAnnotation();
    await world.annotate('a', null);
    await world.pass(MINUTE_MS);

    await world.request('Drain Requested', 'a', { at: before });
    await world.pass(MINUTE_MS);

    expect(await world.states()).toEqual(['a restored']);
  });

  test('a request that arrives after its machine was replaced does not drain the new one', async () => {
    const world = new DrainWorld(AUTO);
    world.patch('a', { metadata: { creationTimestamp: new Date(world.now - MINUTE_MS).toISOString() } });

    await world.request('Drain Requested', 'a', { at: world.now - 2 * MINUTE_MS });
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
    expect(world.news('Drain Cancelled')).toMatchObject([{ summary: expect.stringContaining('created after') }]);
  });

  test('a request for the Node that has replaced a drained one is not lost with the old drain', async () => {
    const world = await drainedByRequest();
    world.addNode('a', 'another');

    await world.request('Drain Requested', 'a');
    await world.pass(MINUTE_MS);

    expect(await world.states()).toEqual(['a cancelled', 'a drained']);
  });

  test('a node that an operator holds is not released', async () => {
    const world = new DrainWorld(AUTO);
    world.patch('a', { metadata: { labels: { 'everynode/held': 'v1' } } });

    await world.request('Undrain Requested', 'a');
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
  });

  test.each([
    ['Drain Requested', 'Undrain Requested'],
    ['Undrain Requested', 'Drain Requested'],
  ])('%s and then %s, of the same second, leave the node in service', async (...types) => {
    const world = new DrainWorld(AUTO);

    for (const type of types) await world.request(type, 'a');
    await world.pass(MINUTE_MS);

    expect(world.changes).toEqual([]);
  });
});
