import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LAB_SLACK } from '../../lab/slack/index.ts';
import { built } from '../rig/built.ts';
import { median, type Measure } from '../rig/timing.ts';

const RUNS = 15;
const STACK = {
  version: 1,
  cluster: 'bench',
  slack: LAB_SLACK,
  hooks: [{ name: 'pager', webhook: { url: 'https://pager.example', secret: 'pager' } }],
  pagerduty: { secret: 'pagerduty' },
};
const RECEIVER = { version: 1, secret: 'slack', clusters: [{ address: '123456789012/us-east-1/bench' }] };

export const bundles: Measure = async (workspace) => {
  const folder = workspace.path('functions');
  cpSync(join(await built(workspace), 'functions'), folder, { recursive: true });
  const env = {
    ...workspace.env,
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    EVERYNODE_PAGER: 'pagerduty',
  };

  function msToRun(args: string[], status = 0): number {
    const start = performance.now();
    const result = spawnSync(process.execPath, args, { env });
    if (result.status !== status) throw new Error(`${args} ended with ${result.status}: ${result.stderr}`);
    return performance.now() - start;
  }

  return readdirSync(folder).map((program) => {
    writeFileSync(join(folder, program, 'settings.json'), JSON.stringify(program === 'receiver' ? RECEIVER : STACK));
    // The forwarder starts as it loads, and without its variables stops at once with status 2.
    const load = () => msToRun([join(folder, program, 'index.mjs')], program === 'forwarder' ? 2 : 0);
    const pairs = Array.from({ length: RUNS }, () => [msToRun(['-e', '0']), load()]);
    const [bare, ms] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
    return {
      measure: `Loading the bundle \`${program}\``,
      result: `${Math.round(ms)} ms, ${(ms / bare).toFixed(1)} times a bare start of ${Math.round(bare)} ms`,
      target: 'none',
    };
  });
};
