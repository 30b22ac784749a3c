import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError } from 'commander';
import type { Evidence } from './evidence.ts';
import { blindSpots } from './invariants.ts';
import { planRound } from './plan.ts';
import { report, violationsIn } from './report.ts';
import { rigUp, startLabFor } from './rig.ts';
import { playRound } from './round.ts';

const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
};

// The upper limits keep a run within the largest hourly budget that the settings allow.
const { seed = randomInt(1_000_000), ...size } = new Command('npm run chaos --')
  .description('Injects faults into the lab while it disturbs everynode, and checks five invariants.')
  .option('--seed <number>', 'repeats the plan of an earlier run (default: a new one)', wholeNumber(0, 2 ** 32))
  .option('--rounds <number>', 'how many rounds', wholeNumber(1, 5), 4)
  .option('--faults <number>', 'how many faults in each', wholeNumber(1, 105), 50)
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const startedAt = Date.now();
const say = (progress: string) =>
  console.error(`${`${Math.round((Date.now() - startedAt) / 1000)}`.padStart(4)} s  ${progress}`);

const plans = Array.from({ length: size.rounds }, (_, index) => planRound(seed, index + 1, size.faults));
console.log(`npm run chaos -- --seed ${seed} --rounds ${size.rounds} --faults ${size.faults}\n`);
say('starting the lab');
const lab = await startLabFor(plans);
try {
  const rig = await rigUp(lab, seed);
  const rounds: Evidence[] = [];
  for (const [index, plan] of plans.entries()) {
    const round = `round ${index + 1}`;
    say(`${round} begins`);
    rounds.push(await playRound(plan, rig, (progress) => say(`${round}: ${progress}`)));
    lab.cluster.workspace.write('evidence.json', JSON.stringify({ plans, rounds, events: rig.events }));
    if (violationsIn(rounds).every(([, violations]) => violations.length === 0)) continue;
    process.exitCode = 1;
    break;
  }
  say('done\n');
  console.log(report(rounds, rig.weather.tally));
  for (const gap of [...blindSpots(rounds.at(-1)!), ...rig.weather.unfired]) {
    console.log(`INCONCLUSIVE  ${gap}`);
    process.exitCode ??= 3;
  }
} finally {
  await lab.stop();
}
