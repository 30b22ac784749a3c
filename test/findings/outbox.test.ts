import { expect, test } from '@jest/globals';
import { findingOf } from '../../lib/findings/finding.ts';
import { afterObserving, afterRecovery, escalate } from '../../lib/findings/lifecycle.ts';
import { withEvent } from '../../lib/messaging/outbox.ts';
import { judged, NOW } from '../builders/model.ts';
import { fitsPublishedSchema } from '../package/published-schema.ts';

// Nothing is published here, as in an outage of the bus.

const evidence = Array(10).fill('x'.repeat(1000));
const finding = { ...findingOf(judged({}).faults[0], []), evidence };

const seen = (record, severity = 'warning') =>
  afterObserving(record, { finding: { ...finding, severity }, incarnation: '', circumstances: '', graceMs: 0 }, NOW);
const ended = (record) => afterRecovery(record, { kind: 'ended', ending: 'served', because: 'its pod serves' }, NOW);
const typesIn = ({ unannounced }) => unannounced.map(({ type }) => type);

function afterReturning(times) {
  let record;
  for (let time = 0; time < times; time++) record = ended(seen(seen(record), 'critical'));
  return record;
}

test('a finding that keeps changing keeps its opening, its escalation, its last change and its end', () => {
  let record = escalate(seen(undefined), 'no remedy is left', NOW);
  for (let time = 0; time < 50; time++) record = seen(seen(record, 'critical'), 'warning');
  record = ended(record);

  expect(record.unannounced.length).toBeLessThanOrEqual(16);
  expect([...new Set(typesIn(record))]).toEqual([
    'Finding Opened',
    'Finding Escalated',
    'Finding Changed',
    'Finding Resolved',
  ]);
  expect(record.unannounced.slice(-2).map(({ detail }) => detail.revision)).toEqual([102, 103]);
});

test('a finding that returns a hundred times keeps every opening and end, and the evidence of the last', () => {
  const record = afterReturning(100);
  const events = record.unannounced.map(({ type, detail }) => ({
    source: 'everynode.evaluate',
    'detail-type': type,
    detail: { version: 1, cluster: 'test', ...detail },
  }));

  expect(typesIn(record).filter((type) => type !== 'Finding Changed')).toEqual(
    Array(100).fill(['Finding Opened', 'Finding Resolved']).flat(),
  );
  expect(record.unannounced.slice(-3).map(({ detail }) => detail.finding.evidence)).toEqual(Array(3).fill(evidence));
  expect(events.filter((event) => !fitsPublishedSchema(event))).toEqual([]);
});

test('however often it returns, its record fits in an item and keeps its last end', () => {
  const record = afterReturning(400);

  expect(Buffer.byteLength(JSON.stringify(record))).toBeLessThan(350_000);
  expect(record.unannounced.at(-1)).toMatchObject({ type: 'Finding Resolved', detail: { revision: 1200 } });
});

test('a drain that is blocked again and again keeps its start', () => {
  const types = ['Drain Started', ...Array(40).fill('Drain Blocked'), 'Drain Finished'];

  const record = types.reduce((each, type) => withEvent(each, type, NOW, {}), {
    id: 'a',
    revision: 0,
    unannounced: [],
  });

  expect([...new Set(typesIn(record))]).toEqual(['Drain Started', 'Drain Blocked', 'Drain Finished']);
  expect(record.unannounced.length).toBeLessThanOrEqual(16);
});
