import { describe, expect, test } from '@jest/globals';
import { findingOf } from '../../lib/findings/finding.ts';
import { afterObserving, afterRecovery } from '../../lib/findings/lifecycle.ts';
import { NOW } from '../builders/model.ts';
import { daemonSet, node, pod, unreadyPod } from '../builders/objects.ts';
import { faultsIn } from '../coverage/verdicts.ts';

const sightingOf = (finding, fields = {}) => ({ finding, incarnation: '', circumstances: '', graceMs: 0, ...fields });

describe('a stored finding', () => {
  const findingFor = (itsPod) => findingOf(faultsIn([daemonSet(), node(), itsPod])[0], []);
  const plain = findingFor(unreadyPod());

  test('keeps what a sweep saw until the next sweep', () => {
    const swept = afterObserving(undefined, sightingOf({ ...plain, evidence: ['arm64'] }, { restsOnFleet: true }), NOW);

    expect(afterObserving(swept, sightingOf(plain), NOW + 1).finding.evidence).toEqual(['arm64']);
    expect(afterObserving(swept, sightingOf(plain, { restsOnFleet: false }), NOW + 1).finding.evidence).toEqual(
      plain.evidence,
    );
  });

  test('does not change while the next pod awaits its rejection', () => {
    const open = afterObserving(
      undefined,
      sightingOf(findingFor(unreadyPod('a', { status: { phase: 'Failed' } }))),
      NOW,
    );
    const [fresh] = faultsIn([daemonSet(), node(), pod('a', { age: 0, status: { phase: 'Pending', conditions: [] } })]);

    const after = afterObserving(
      open,
      sightingOf(findingOf(fresh, []), { isProvisional: fresh.isProvisional }),
      NOW + 1,
    );

    expect([after.finding.cause, after.revision]).toEqual(['terminated', open.revision]);
  });

  test('ends with what else it has been since it opened, and returns without that', () => {
    const see = (stored, severity, at, graceMs = 0) =>
      afterObserving(stored, sightingOf({ ...plain, severity }, { graceMs }), at);
    const end = (stored, at) => afterRecovery(stored, { kind: 'ended', ending: 'served', because: '' }, at);

    let record = see(undefined, 'info', NOW, 100);
    for (const severity of ['warning', 'critical', 'warning']) record = see(record, severity, NOW + 1);
    record = end(see(end(record, NOW + 2), 'warning', NOW + 3), NOW + 4);

    expect(record.unannounced.map(({ type, detail }) => [type, detail.earlier])).toEqual([
      ['Finding Opened', undefined],
      ['Finding Changed', undefined],
      ['Finding Changed', undefined],
      ['Finding Resolved', [`${plain.rule}/${plain.cause}/critical`]],
      ['Finding Opened', undefined],
      ['Finding Resolved', undefined],
    ]);
  });

  test('goes on settling through a run that is longer than the last', () => {
    const sighting = sightingOf(plain, { graceMs: 100, crashRunMs: 10 });
    const proving = { kind: 'proving', because: '', provenAt: NOW + 80 };

    const between = afterRecovery(afterObserving(undefined, sighting, NOW), proving, NOW + 50);

    expect(afterObserving(between, sighting, NOW + 100).state).toBe('open');
  });
});
