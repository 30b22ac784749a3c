import { enableCompileCache, registerHooks } from 'node:module';
import config from '../../../jest.lab.config.js';
import { COMPILE_CACHE } from '../run.ts';

const TESTS = new URL('../..', import.meta.url).href;
const GLOBALS = new URL('globals.ts', import.meta.url).href;

enableCompileCache(COMPILE_CACHE);

// Node loads a module once for each URL. With the test file's name as a query, that file gets its own copy of every
// helper, with the helper's state and hooks. The product and its packages are loaded once for each worker.
registerHooks({
  resolve(specifier, context, resolveAsUsual) {
    const resolved = resolveAsUsual(specifier === '@jest/globals' ? GLOBALS : specifier, context);
    if (!resolved.url.startsWith(TESTS)) return resolved;
    const url = new URL(resolved.url);
    url.search = url.pathname.endsWith('.test.ts') ? url.pathname : new URL(context.parentURL).search;
    return { ...resolved, url: url.href };
  },
});

// The runner has no time limit of its own. Each test starts this one anew.
globalThis.watchdog = setTimeout(() => {
  throw new Error(`time ran out in or after the test "${globalThis.expect.getState().currentTestName}"`);
}, config.testTimeout).unref();
