import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Metafile, type Plugin } from 'esbuild';
import { bundle, bundling, type Program } from '../../infra/bundle.ts';
import { prebuiltPageAssets, serverBundle } from '../../lib/cli/serve/bundle.ts';
import { forwarderBundle } from '../../lib/install/manifests/forwarder-bundle.ts';
import { lifterBundle } from '../../lib/install/manifests/lifter-bundle.ts';
import manifest from '../../package.json' with { type: 'json' };
import { writeDeclarations } from './declarations.ts';
import { faultsOf } from './faults.ts';
import { noticesFor } from './notices.ts';

const ROOT = bundling.absWorkingDir;
const DIST = join(ROOT, 'dist');

const prebuiltServer: Plugin = {
  name: 'prebuilt-server',
  setup: (builder) =>
    builder.onLoad({ filter: /lib[\\/]cli[\\/]serve[\\/]bundle\.ts$/ }, async () => ({
      contents: `export const serverBundle = async () => Buffer.from('${(await serverBundle()).toString('base64')}', 'base64');`,
    })),
};

const prebuiltForwarder: Plugin = {
  name: 'prebuilt-forwarder',
  setup: (builder) =>
    builder.onLoad({ filter: /install[\\/]manifests[\\/]forwarder-bundle\.ts$/ }, () => ({
      contents: `export const forwarderBundle = () => Buffer.from('${forwarderBundle().toString('base64')}', 'base64');`,
    })),
};

const prebuiltLifter: Plugin = {
  name: 'prebuilt-lifter',
  setup: (builder) =>
    builder.onLoad({ filter: /install[\\/]manifests[\\/]lifter-bundle\.ts$/ }, () => ({
      contents: `export const lifterBundle = () => Buffer.from('${lifterBundle().toString('base64')}', 'base64');`,
    })),
};

/** An `import` reads every export, and for `WebSocket` Node loads all of its `fetch`: a tenth of the CLI's start. */
const requiredHttp: Plugin = {
  name: 'required-http',
  setup(builder) {
    builder.onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === 'import-statement' ? { path: 'http', namespace: 'required' } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: 'required' }, () => ({
      contents: "module.exports = require('node:http');",
    }));
  },
};

/** Split into chunks, so that a command loads only the libraries that it uses. */
const buildCli = () =>
  build({
    ...bundling,
    entryPoints: ['bin/everynode.ts'],
    outdir: join(DIST, 'cli'),
    splitting: true,
    plugins: [requiredHttp, prebuiltPageAssets, prebuiltServer, prebuiltForwarder, prebuiltLifter],
  });

const prebuiltPrograms: Plugin = {
  name: 'prebuilt-programs',
  setup: (builder) =>
    builder.onResolve({ filter: /^\.\/bundle\.ts$/ }, () => ({ path: join(ROOT, 'infra/prebuilt.ts') })),
};

/** As CommonJS, like the CDK itself, so that apps and their tests can both import and require it. */
const buildConstruct = () =>
  build({
    ...bundling,
    entryPoints: ['infra/index.ts'],
    outfile: join(DIST, 'infra/index.cjs'),
    format: 'cjs',
    external: Object.keys(manifest.peerDependencies),
    define: { 'import.meta.dirname': '__dirname' },
    // Old syntax, or an old Node would fail to parse the file before it reached the check.
    target: 'node18',
    banner: {
      js: "'use strict'; { const { tooOld } = require('../../bin/node-version.cjs'); if (tooOld) throw new Error(tooOld); }",
    },
    plugins: [prebuiltPrograms, prebuiltForwarder, prebuiltLifter],
  });

const buildPrograms = (): Metafile[] =>
  readdirSync(join(ROOT, 'functions'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => bundle(name as Program, join(DIST, 'functions', name)));

rmSync(DIST, { recursive: true, force: true });
const [cli, construct] = await Promise.all([buildCli(), buildConstruct(), writeDeclarations(ROOT, DIST)]);
const builds = [cli.metafile, construct.metafile, ...buildPrograms()];

const faults = builds.flatMap(faultsOf);
if (faults.length > 0) throw new Error(`the package would not work as the checkout does:\n${faults.join('\n')}`);

writeFileSync(join(DIST, 'THIRD-PARTY-NOTICES.txt'), noticesFor(ROOT, builds));
// Left out of the package. From it, `test:release` learns which chunks it must have run.
writeFileSync(join(DIST, 'cli.meta.json'), JSON.stringify(cli.metafile));
