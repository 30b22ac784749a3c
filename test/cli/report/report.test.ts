import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startAws } from '../../released/stand-ins.ts';
import { everynodeInProcess } from '../../support/in-process.ts';
import { minute, playHistory } from './history.ts';

let aws;
beforeAll(async () => (aws = await startAws(await playHistory())));
afterAll(() => aws.close());

const cli = (...args) => everynodeInProcess([...args, '--cluster', 'test'], { env: aws.env });
const report = (...args) => cli('report', '--since=2h', `--until=${minute(120)}`, ...args);
const json = async (run) => JSON.parse((await run).stdout);
const minutes = (wanted, served, inGaps, blind, startingSeconds = 0) => ({
  wanted: wanted * 60,
  served: served * 60 - startingSeconds,
  starting: startingSeconds,
  exposed: 0,
  inGaps: inGaps * 60,
  blind: blind * 60,
});

test('a scripted history gives the report that was worked out for it', async () => {
  const { status, stdout } = await report('-o', 'json');

  const onWorker1 = { id: 'kube-system/sensor@worker-1', daemonSet: 'kube-system/sensor', node: 'worker-1' };
  const missing = { rule: 'missing', cause: 'controller-stale' };
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    ...{ schemaVersion: 1, cluster: 'test', from: minute(0), to: minute(120), resolutionSeconds: 300 },
    daemonSets: [
      { name: 'kube-system/logs', servedShare: 327 / 417, nodeSeconds: minutes(417, 327, 30, 60), gapCount: 1 },
      { name: 'kube-system/sensor', nodeSeconds: minutes(417, 332, 25, 60, 20), gapCount: 2 },
    ],
    gaps: [
      { ...onWorker1, ...missing, start: minute(12), end: minute(27), seconds: 900, ending: 'served' },
      {
        ...onWorker1,
        rule: 'unready',
        cause: 'not-ready',
        start: minute(47),
        end: minute(57),
        seconds: 600,
        ending: 'removed',
      },
      {
        ...{ id: 'kube-system/logs@worker-3', daemonSet: 'kube-system/logs', node: 'worker-3', ...missing },
        ...{ start: minute(90), end: null, seconds: expect.any(Number), ending: null },
      },
    ],
    blindPeriods: [{ start: minute(70), end: minute(90), seconds: 1200 }],
    periodsWithoutShortSpells: [],
    method: expect.arrayContaining([expect.stringContaining('resolution is 5m')]),
  });
});

test('a period that starts before the record and ends in a gap counts only its own part', async () => {
  const result = await json(cli('report', 'kube-system/sensor', '--since=30m', `--until=${minute(20)}`, '-o', 'json'));

  expect(result).toMatchObject({
    daemonSets: [{ nodeSeconds: minutes(120, 72, 8, 40) }],
    gaps: [{ start: minute(12), end: minute(27), seconds: 900, secondsInPeriod: 480 }],
    blindPeriods: [{ start: minute(-10), end: minute(0) }],
  });
});

test('a period with no sweep is all blind, and fails', async () => {
  const { status, stdout } = await cli('report', '--since=1h', `--until=${minute(200)}`);

  expect([status, stdout]).toEqual([1, expect.stringMatching(/kube-system\/sensor +(0\.000% +){3}100\.000%/)]);
});

test('without --since, the report starts where the record does', async () => {
  expect(await json(cli('report', `--until=${minute(60)}`, '-o', 'json'))).toMatchObject({
    from: minute(0),
    blindPeriods: [],
  });
});

test('a mistyped name is refused', async () => {
  expect(await report('kube-system/senser')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('nearest name is kube-system/sensor'),
  });
});

test('findings --since shows when each ended, and the gap that a later fault overwrote', async () => {
  const [{ findings, earlierGaps }, table, recent] = await Promise.all([
    json(cli('findings', '--since=7d', '-o', 'json')),
    cli('findings', '--since=7d'),
    json(cli('findings', '--since=1h', '-o', 'json')),
  ]);

  expect(findings).toMatchObject([
    { id: 'kube-system/sensor@worker-1', endedAt: minute(57), ending: 'removed' },
    { id: 'kube-system/logs@worker-3', state: 'open' },
  ]);
  expect(earlierGaps).toMatchObject([{ node: 'worker-1', end: minute(27) }]);
  expect(table.stdout).toMatch(new RegExp(`removed\\s+at\\s+${minute(57)}.*Earlier gaps.*${minute(27)}`, 's'));
  expect(recent).toMatchObject({ findings: [{ node: 'worker-3' }], earlierGaps: [] });
});
