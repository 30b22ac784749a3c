// What `@jest/globals` is to each file of unit tests. Their runner has no sandbox, and this makes up for it.
import { setTimeout as sleep } from 'node:timers/promises';
import { ModernFakeTimers } from '@jest/fake-timers';
import { ModuleMocker } from 'jest-mock';

export const { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } = globalThis;

const mocker = new ModuleMocker(globalThis);
const timers = new ModernFakeTimers({ config: { fakeTimers: {} }, global: globalThis });
const methodsOf = (owner, names) => Object.fromEntries(names.map((name) => [name, owner[name].bind(owner)]));

export const jest = {
  ...methodsOf(mocker, ['fn', 'spyOn', 'replaceProperty', 'restoreAllMocks']),
  ...methodsOf(timers, ['useFakeTimers', 'useRealTimers', 'setSystemTime']),
  ...methodsOf(timers, ['advanceTimersByTime', 'advanceTimersByTimeAsync']),
};

const environment = { ...process.env };
const { exit } = process;

beforeAll(() => {
  process.exit = (status) => {
    throw new Error(`process.exit(${status}) would end the tests that follow`);
  };
});

beforeEach(() => {
  globalThis.watchdog.refresh();
  // Starts the count for `expect.assertions` anew.
  expect.extractExpectedAssertionsErrors();
});

afterEach(() => {
  for (const { error } of expect.extractExpectedAssertionsErrors()) throw error;
});

afterAll(async () => {
  jest.useRealTimers();
  jest.restoreAllMocks();
  for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
  Object.assign(process.env, environment);
  process.exit = exit;
  // Node reports a rejection that nothing handled only when the event loop turns.
  await sleep(0);
});
