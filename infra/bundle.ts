import { join } from 'node:path';
import { buildSync } from 'esbuild';

export type Program = 'forwarder' | 'evaluate' | 'remediate' | 'notify' | 'approvals' | 'hooks';

// CommonJS dependencies call `require`, which an ES module lacks.
const REQUIRE =
  "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);";

/** Writes one program, with all that it imports, to `index.mjs` in the folder. */
export function bundle(program: Program, folder: string): void {
  buildSync({
    entryPoints: [join(import.meta.dirname, '..', 'functions', program, 'main.ts')],
    outfile: join(folder, 'index.mjs'),
    bundle: true,
    platform: 'node',
    target: 'node24',
    format: 'esm',
    mainFields: ['module', 'main'],
    banner: { js: REQUIRE },
    // Names stay, so that a stack trace can be read without a source map.
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 200,
    logLevel: 'error',
  });
}
