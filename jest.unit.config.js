import config from './jest.config.js';

export default {
  roots: config.roots,
  testMatch: config.testMatch,
  testPathIgnorePatterns: ['\\.lab\\.test\\.ts$', '/test/e2e/'],
  // Jest's own runner loads the product again for each file, which takes twice as long. `npm test` uses that one.
  runner: ['jest-light-runner', { runtime: 'child_process' }],
  setupFiles: [...config.setupFiles, '<rootDir>/test/support/unit/setup.ts'],
  // One more than two cores can run, since some tests wait for the product's own retries and deadlines.
  maxWorkers: 3,
};
