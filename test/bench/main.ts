import { availableParallelism, cpus, totalmem } from 'node:os';
import { Workspace } from '../lab/workspace.ts';
import { badRevision } from './measures/bad-revision.ts';
import { bundles } from './measures/bundles.ts';
import { dumpScan } from './measures/dump-scan.ts';
import { fixPlan } from './measures/fix-plan.ts';
import { forwarder } from './measures/forwarder.ts';
import { incident } from './measures/incident.ts';
import { liveScan } from './measures/live-scan.ts';
import { noRoom } from './measures/no-room.ts';
import { nodeHint } from './measures/node-hint.ts';
import { plan } from './measures/plan.ts';
import { price } from './measures/price.ts';
import { quietSweep } from './measures/quiet-sweep.ts';
import { replacedNode } from './measures/replaced-node.ts';
import { restarts } from './measures/restarts.ts';
import { serveChurn } from './measures/serve-churn.ts';
import { serve } from './measures/serve.ts';
import { startup } from './measures/startup.ts';
import { sweep } from './measures/sweep.ts';
import { timeToFix } from './measures/time-to-fix.ts';
import { yamlScan } from './measures/yaml-scan.ts';

const measures = {
  'live-scan': liveScan,
  'dump-scan': dumpScan,
  'yaml-scan': yamlScan,
  'no-room': noRoom,
  'fix-plan': fixPlan,
  plan,
  serve,
  'serve-churn': serveChurn,
  startup,
  sweep,
  'quiet-sweep': quietSweep,
  forwarder,
  'node-hint': nodeHint,
  'time-to-fix': timeToFix,
  'bad-revision': badRevision,
  incident,
  restarts,
  bundles,
  'replaced-node': replacedNode,
  price,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(measures);
if (!chosen.every((name) => Object.hasOwn(measures, name))) {
  console.error(`usage: npm run bench [-- MEASURE...]\nmeasures: ${Object.keys(measures).join(', ')}`);
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log('| Measure | Result | Target | |\n| --- | --- | --- | --- |');
for (const name of chosen) {
  const workspace = new Workspace();
  for (const { measure, result, target, met } of await measures[name](workspace).finally(() => workspace.close())) {
    console.log(`| ${measure} | ${result} | ${target} | ${met === undefined ? '' : met ? 'met' : '**missed**'} |`);
    if (met === false) process.exitCode = 1;
  }
}
