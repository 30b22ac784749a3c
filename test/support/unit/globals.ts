// What `@jest/globals` is to each test file in `npm run test:unit`, whose runner has no sandbox and no time limit.
import { clearTimeout, setTimeout } from 'node:timers';
import { ModernFakeTimers } from '@jest/fake-timers';
import { ModuleMocker } from 'jest-mock';
import config from '../../../jest.config.js';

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
const watchdog = setTimeout(() => {
  throw new Error(`time ran out in or after the test "${expect.getState().currentTestName}"`);
}, config.testTimeout);

beforeEach(() => void watchdog.refresh());

afterAll(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
  for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
  Object.assign(process.env, environment);
  clearTimeout(watchdog);
});
