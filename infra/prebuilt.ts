import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { Program } from './bundle.ts';

/** Takes the place of bundle.ts in the package, which holds neither the source nor esbuild. */
export function bundle(program: Program, folder: string): void {
  cpSync(join(import.meta.dirname, '..', 'functions', program), folder, { recursive: true });
}
