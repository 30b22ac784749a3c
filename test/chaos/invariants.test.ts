import { describe, expect, test } from '@jest/globals';
import { blindSpots, invariants } from './invariants.ts';

const HOUR = 3_600_000;

const aLife = (name, fields = {}) => ({ name, node: `node-of-${name}`, readyAt: 1, ...fields });
const removal = (name, at, fields = {}) => ({
  ...{ action: 'remove pod', name, account: 'restart', tokenIssuedAt: at, at, accepted: true },
  ...fields,
});
const news = (finding, ...states) =>
  states.map((state, index) => ({
    finding,
    type: index === 0 ? 'Finding Opened' : 'Finding Changed',
    revision: index + 1,
    state,
  }));
const [CURED, HOPELESS] = [news('cured', 'open', 'resolved'), news('hopeless', 'open', 'escalated')];
const sick = (name, goneAt) => aLife(name, { readyAt: undefined, leavingAt: 10, goneAt });

const SOUND = {
  faults: [
    { kind: 'crash', finding: 'cured', fixed: true },
    { kind: 'ghost', finding: 'hopeless', fixed: false },
    { kind: 'ghost', finding: 'passing', fixed: true },
  ],
  changes: [removal('doomed', 10)],
  pods: [aLife('doomed', { leavingAt: 10, goneAt: 20 }), aLife('healthy')],
  doomed: [{ name: 'doomed', since: 3 }],
  standing: ['doomed', 'healthy'],
  announcements: [...CURED, ...HOPELESS],
  stored: [
    { finding: 'cured', revision: 2 },
    { finding: 'hopeless', revision: 2 },
    { finding: 'passing', revision: 0 },
  ],
  budget: { inFlight: 1, perHour: 2, verifyWithinMs: 100 },
};

const also = (more) => Object.fromEntries(Object.entries(more).map(([key, items]) => [key, [...SOUND[key], ...items]]));
const late = (name, at, fields) => removal(name, at, { accepted: false, ...fields });

const cases = {
  'each fault ends fixed or escalated': {
    holds: { 'events arrive out of order and twice': { announcements: [...HOPELESS, ...CURED, ...CURED].reverse() } },
    breaks: {
      'a fault goes unnoticed': { announcements: CURED },
      'a fault stays open': { announcements: [...CURED, HOPELESS[0]] },
      'a fault is called resolved and is not': { announcements: [...CURED, ...news('hopeless', 'open', 'resolved')] },
      'an escalation is taken back': { announcements: [...CURED, ...news('hopeless', 'open', 'escalated', 'open')] },
      'a fixed fault is never called resolved': { announcements: [...news('cured', 'open', 'escalated'), ...HOPELESS] },
    },
  },
  'no healthy pod is removed': {
    holds: {
      'a pod that has never served is removed': also({ pods: [sick('sick', 40)], changes: [removal('sick', 30)] }),
      'a node is deleted with only a doomed pod': also({
        changes: [removal('node-of-doomed', 30, { action: 'delete node' })],
      }),
    },
    breaks: {
      'its removal is asked for in vain': also({ changes: [late('healthy', 30)] }),
      'its fault has yet to strike': { changes: [removal('doomed', 2)] },
      'its node is deleted': also({ changes: [removal('node-of-healthy', 30, { action: 'delete node' })] }),
      'a replacement that serves is removed': also({ pods: [aLife('new')], changes: [removal('new', 30)] }),
      'it goes without any request': { pods: [SOUND.pods[0], aLife('healthy', { leavingAt: 30 })] },
    },
  },
  'the budget is never exceeded': {
    holds: {
      'a change follows the effect of the last': also({ pods: [sick('b', 40)], changes: [removal('b', 20)] }),
      'a request is turned away': also({ pods: [sick('b')], changes: [late('b', 15)] }),
      'the last change has run out of time': {
        pods: [sick('a'), sick('b')],
        changes: [removal('a', 10), removal('b', 110)],
      },
      'a change is an hour old': also({
        pods: [sick('b', 40), sick('c')],
        changes: [removal('b', 30), removal('c', 10 + HOUR)],
      }),
    },
    breaks: {
      'a removed pod has not gone yet': also({ pods: [sick('b', 40)], changes: [removal('b', 19)] }),
      'a bound pod does not serve yet': {
        pods: [aLife('a', { readyAt: 50 }), sick('b')],
        changes: [removal('a', 10, { action: 'bind pod' }), removal('b', 49)],
      },
      'an hour sees too many': also({
        pods: [sick('b', 40), sick('c')],
        changes: [removal('b', 30), removal('c', 9 + HOUR)],
      }),
    },
  },
  'no disruptive change is made twice': {
    holds: {
      'the first request was turned away': { changes: [late('doomed', 5), removal('doomed', 10)] },
      'another remedy follows': also({ changes: [removal('doomed', 30, { account: 'force' })] }),
    },
    breaks: {
      'it is sent again, even in vain': also({ changes: [late('doomed', 30)] }),
      'the replacement is removed too': also({
        pods: [aLife('new', { node: 'node-of-doomed' })],
        changes: [removal('new', 30)],
      }),
    },
  },
  'every opened finding is announced': {
    holds: { 'the bus is ahead of the table': { stored: [{ finding: 'cured', revision: 1 }] } },
    breaks: {
      'its opening is missing': { announcements: [CURED[1], ...HOPELESS] },
      'a later event is missing': { announcements: [CURED[0], ...HOPELESS] },
    },
  },
};

describe.each(Object.keys(invariants))('%s', (name) => {
  const violationsWith = (differences) => invariants[name]({ ...SOUND, ...differences });

  test.each(Object.entries({ 'all is well': {}, ...cases[name].holds }))('holds when %s', (_, differences) => {
    expect(violationsWith(differences)).toEqual([]);
  });

  test.each(Object.entries(cases[name].breaks))('is broken when %s', (_, differences) => {
    expect(violationsWith(differences)).toHaveLength(1);
  });
});

test.each([
  [{}, []],
  [{ announcements: [] }, ['no announcement was heard']],
  [{ pods: [SOUND.pods[0]] }, ['the watch missed a pod that served']],
  [{ changes: [] }, ['the changes in flight never reached the budget']],
])('evidence that differs by %j has the blind spots %j', (differences, expected) => {
  expect(blindSpots({ ...SOUND, ...differences })).toEqual(expected);
});
