import lab from './jest.lab.config.js';

export default {
  roots: lab.roots,
  // The slow checks of a release have a run of their own, `npm run test:release`.
  testMatch: ['**/*.test.ts', '!**/*.release.test.ts', ...lab.testMatch.map((pattern) => `!${pattern}`)],
  // Jest's own runner loads the product again for each file, which takes more than twice as long.
  runner: ['jest-light-runner', { runtime: 'child_process' }],
  setupFiles: [...lab.setupFiles, '<rootDir>/test/support/unit/setup.ts'],
  // One more than two cores can run, since some tests wait for the product's own retries and deadlines.
  maxWorkers: 3,
};
