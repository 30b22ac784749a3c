import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { isSettling } from '../../lib/coverage/fault.ts';
import { successionIn } from '../../lib/findings/pool-history.ts';
import { isActive } from '../../lib/findings/record.ts';
import { AWAITS_SUCCESSOR, unansweredTest } from '../../lib/findings/unanswered.ts';
import { findingKeeper } from '../../lib/pipeline/keep-findings.ts';
import { judgeLive } from '../../lib/scan/scan.ts';
import { History } from '../../lib/serve/history.ts';
import { spareAmong } from '../../lib/serve/sound-starts.ts';
import { MemoryTable } from '../../lib/store/memory-table.ts';
import { NOW, settingsWith } from '../builders/model.ts';
import { agent, agentPod, inPool } from '../pipeline/churn.ts';
import { fuzzing } from '../support/fuzzing.ts';

const settings = settingsWith();
const at = (seconds) => NOW + seconds * SECOND_MS;
const later = { settings, now: at(3300) };

function tombstone({ joinS, afterS, isServed, isFromJoining = true }, index) {
  const [since, endedAt] = [at(joinS), at(joinS + afterS)];
  const end = isServed ? { servedAt: endedAt } : { leftAt: endedAt };
  return {
    ...{ id: `${agent.id}@node-${index}`, state: 'resolved', revision: 0, servedAt: end.servedAt },
    finding: { daemonSet: agent.id, pool: 'spot', cause: 'not-ready' },
    spell: { rule: 'unready', cause: 'not-ready', since, isFromJoining, ...end },
  };
}

test('of an hour of sound starts, a handful is kept', () => {
  const starts = Array.from({ length: 5000 }, (_, index) => ({
    joinS: index * 0.7,
    afterS: 10 + ((index * 7) % 30),
    isServed: true,
  }));

  expect(starts.length - spareAmong(starts.map(tombstone), later).length).toBeLessThan(50);
});

test('without the spare tombstones, the same faults await a successor', async () => {
  const node = fc.record({
    joinS: fc.nat(3000),
    afterS: fc.integer({ min: 1, max: 280 }),
    isServed: fc.boolean(),
    isFromJoining: fc.boolean(),
  });
  await fc.assert(
    fc.property(fc.array(node, { maxLength: 40, size: 'max' }), (nodes) => {
      const all = nodes.map(tombstone);
      const spare = new Set(spareAmong(all, later));
      const answers = (records) => [all.map(unansweredTest(records, at(3300))), successionIn(records, at(3300))];

      expect(answers(all.filter((record) => !spare.has(record)))).toEqual(answers(all));
    }),
    fuzzing(2000),
  );
});

/** A node's pod is unready from its joining, and changes its readiness after each of `turnsS`. */
function viewAt(now, lives) {
  const present = lives.flatMap(({ joinS, lifeS, turnsS }, index) => {
    if (now < at(joinS) || now >= at(joinS + lifeS)) return [];
    const node = inPool('spot', `spot-${index}`, { createdAt: at(joinS), ready: { status: 'True', since: at(joinS) } });
    const turns = turnsS.map((seconds) => at(joinS + seconds)).filter((time) => time <= now);
    return { node, pod: agentPod(node, turns.length % 2 === 1 ? 'serving' : 'not-ready', turns.at(-1)) };
  });
  const [nodes, pods] = [present.map(({ node }) => node), present.map(({ pod }) => pod)];
  return { nodes, pods, daemonSets: [agent], createEvents: [], revisions: [] };
}

/** The open findings of each scan: by `serve`, and by the pipeline, which keeps every tombstone. */
async function play(lives) {
  const history = new History();
  const ports = { table: new MemoryTable(), settings, log: { info: () => undefined } };
  const [served, piped] = [[], []];
  const endsAt = at(Math.max(...lives.map(({ joinS, lifeS }) => joinS + lifeS)));
  for (let now = NOW - MINUTE_MS; now < endsAt; now += 20 * SECOND_MS) {
    const view = viewAt(now, lives);
    const scan = judgeLive(view, {}, settings, now, history.remember(view, settings, now));
    const { faults } = history.apply({ ...scan, source: 'test', target: {} });
    const open = faults.filter((fault) => !isSettling(fault, now) && !fault.evidence.includes(AWAITS_SUCCESSOR));
    served.push(open.flatMap(({ id, rule }) => (rule === 'unready' ? id : [])).sort());

    const keeper = await findingKeeper(scan, ports);
    const records = await Array.fromAsync(keeper.ids, async (id) => (await keeper.keep(id, false))?.after);
    piped.push(records.flatMap((each) => (isActive(each) && each.finding.rule === 'unready' ? each.id : [])).sort());
  }
  return { served, piped };
}

const starting = (count, { fromS = 0, everyS = 40, startS = 20 }) =>
  Array.from({ length: count }, (_, index) => ({ joinS: fromS + index * everyS, lifeS: 280, turnsS: [startS] }));
const neverReady = starting(6, { fromS: 400, everyS: 200, startS: HOUR_MS / SECOND_MS });

test.each([
  {
    story: 'a slow start and two relapses, after slower starts on other nodes',
    lives: [{ joinS: 0, lifeS: 900, turnsS: [100, 220, 420, 440] }, ...starting(4, { everyS: 10, startS: 120 })],
  },
  { story: 'pods that never turn Ready, among quick starts', lives: [...neverReady, ...starting(40, {})] },
  {
    story: 'the same, with one slower start long before',
    lives: [...neverReady, ...starting(1, { startS: 80 }), ...starting(40, {})],
  },
])('serve opens findings when the pipeline does: $story', async ({ lives }) => {
  const { served, piped } = await play(lives);

  expect(piped.flat()).not.toEqual([]);
  expect(served).toEqual(piped);
});
