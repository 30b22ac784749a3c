import { describe, expect, test } from '@jest/globals';
import { survey } from '../../lib/cli/survey.ts';
import { isSettling } from '../../lib/coverage/fault.ts';
import { parseLabelSelector } from '../../lib/coverage/label-selector.ts';
import { MINUTE_MS } from '../../lib/coverage/time.ts';
import {
  aList,
  anotherDaemonSet,
  json,
  ofKind,
  recorded,
  typedList,
  useFolders,
  without,
} from '../kubernetes/dump/samples.ts';

const { fileWith } = useFolders();
const surveyOf = (items, options = {}) => survey({ filename: [fileWith(json(aList(items)))], ...options });
const findingsIn = ({ faults, now }) =>
  faults.filter((fault) => fault.severity !== 'info' && !isSettling(fault, now)).map(({ id }) => id);

const logs = anotherDaemonSet('logging', 'logs');
const CNI_GAP = 'kube-system/cni@worker-4';
const LOGS_GAP = 'logging/logs@worker-4';

describe('a dump that would give false findings is refused:', () => {
  const crowded = recorded();
  Object.assign(ofKind('DaemonSet', crowded)[0].status, { currentNumberScheduled: 4 });

  test.each([
    { story: 'no Nodes', items: without('Node'), says: 'no Nodes' },
    { story: 'no Pods', items: without('Pod'), says: 'no Pods, although the status of kube-system/cni counts 3' },
    { story: 'only Nodes', items: ofKind('Node'), says: 'no DaemonSets' },
    { story: 'Pods but no DaemonSets', items: without('DaemonSet'), says: 'no DaemonSets, although' },
    { story: 'Pods of one namespace only', items: [...recorded(), logs[0]], says: 'no Pods of the namespace logging' },
    { story: 'a few of the Pods', items: [...without('Pod', crowded), ofKind('Pod')[0]], says: 'only 1 of' },
  ])('$story', async ({ items, says }) => {
    await expect(surveyOf(items)).rejects.toThrow(says);
  });
});

describe('a partial dump is judged as far as it allows:', () => {
  test.each(['Event', 'ControllerRevision'])('without any %s', async (kind) => {
    const result = await surveyOf(without(kind));

    expect(findingsIn(result)).toEqual([CNI_GAP]);
    expect(result.omissions).toContainEqual(expect.stringContaining(`${kind}s are not in the dump`));
  });

  test('an empty list of Events is not a lack of them', async () => {
    expect((await surveyOf([...without('Event'), typedList('Event', [])])).fleet.view.createEvents).toEqual([]);
  });

  test('pods on nodes that were left out are not stranded', async () => {
    const result = await surveyOf([...without('Node'), ...ofKind('Node').slice(2)]);

    expect(findingsIn(result)).toEqual([CNI_GAP]);
    expect(result.fleet.view.onlyNodes).toEqual(['worker-3', 'worker-4']);
    expect(result.omissions).toContainEqual(expect.stringContaining('counts 2 more'));
  });

  test('pods of a DaemonSet that was left out are not orphans', async () => {
    const result = await surveyOf([...recorded(), ...logs.slice(1)]);

    expect(result.fleet.daemonSetIds()).toEqual(['kube-system/cni']);
    expect(result.omissions).toContainEqual(expect.stringContaining('logging/logs'));
  });

  test('namespaces that were saved one by one leave the room on nodes unknown', async () => {
    const apart = await survey({ filename: [recorded(), logs].map((items) => fileWith(json(aList(items)))) });
    const together = await surveyOf([...recorded(), ...logs]);

    expect(apart.fleet.view.onlyNamespaces).toEqual(['kube-system', 'logging']);
    expect(together.fleet.view.onlyNamespaces).toBeUndefined();
  });

  test('-n makes do with the Pods of that namespace', async () => {
    const result = await surveyOf([...recorded(), logs[0]], { namespace: 'kube-system' });

    expect(findingsIn(result)).toEqual([CNI_GAP]);
    expect(result.fleet.view.onlyNamespaces).toEqual(['kube-system']);
  });
});

describe('narrowing', () => {
  const labelled = structuredClone(logs);
  labelled[0].metadata.labels = { tier: 'logs' };
  const both = [...recorded(), ...labelled];

  test.each([
    { story: 'a namespace', options: { namespace: 'logging' }, gap: LOGS_GAP },
    { story: 'a selector', options: { selector: parseLabelSelector('tier=logs') }, gap: LOGS_GAP },
    { story: 'a negated selector', options: { selector: parseLabelSelector('!tier') }, gap: CNI_GAP },
  ])('by $story reports on one DaemonSet, and keeps all pods in view', async ({ options, gap }) => {
    const result = await surveyOf(both, options);

    expect(findingsIn(result)).toEqual([gap]);
    expect(result.fleet.daemonSetIds()).toEqual([gap.split('@')[0]]);
    expect(result.fleet.view.pods).toHaveLength(6);
  });

  test('to nothing is no clean bill of health', async () => {
    await expect(surveyOf(both, { namespace: 'loging' })).rejects.toThrow('no DaemonSet in the namespace loging');
  });
});

describe('the time of a dump', () => {
  const stamped = (time: string) => JSON.parse(JSON.stringify(recorded()).replace(/\d{4}-[\d-]+T[\d:.]+Z/g, time));

  test('is at most one heartbeat after its last, and is stated', async () => {
    const { now, omissions } = await surveyOf(stamped('2020-01-01T00:00:00Z'));

    expect(now).toBe(Date.parse('2020-01-01T00:00:00Z') + 5 * MINUTE_MS);
    expect(omissions).toContainEqual(expect.stringContaining('as of 2020-01-01T00:05:00Z'));
  });

  test('is never in the future', async () => {
    expect((await surveyOf(stamped(new Date().toISOString()))).now).toBeLessThanOrEqual(Date.now());
  });

  test('gives way to --now', async () => {
    const { now, omissions } = await surveyOf(recorded(), { now: 7 });

    expect(now).toBe(7);
    expect(omissions.join()).not.toContain('--now');
  });
});
