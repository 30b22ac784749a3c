import { Command } from 'commander';
import { wholeNumber } from '../support/flags.ts';
import { describeBurst, MOST_OVERSTATED, TOLERANCES } from './checks.ts';
import { playDay } from './day.ts';

const { seed, days, trace } = new Command('npm run simulate --')
  .description('Plays random days through the pipeline, and compares its report and its pages with the truth.')
  .option('--seed <number>', 'that of the first day; each further day takes the next', wholeNumber(0, 2 ** 32), 1)
  .option('--days <number>', 'how many days', wholeNumber(1, 100_000), 200)
  .option('--trace', "prints the functions' logs and each day's bursts")
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const played = [];
for (let day = seed; day < seed + days; day++) {
  const result = await playDay(day, trace && console.log);
  played.push(result);
  if (trace) console.log(result.bursts.map(describeBurst).join('\n'));
  if (result.failures.length === 0) continue;
  console.log([`FAILED  npm run simulate -- --seed ${day} --days 1 --trace`, ...result.failures].join('\n  - '));
  process.exitCode = 1;
}

const all = (field) => played.flatMap((day) => day[field]);
const faults = all('bursts').filter(({ fault }) => fault);
console.log(`\n${played.filter(({ failures }) => failures.length === 0).length} of ${days} days passed.`);
console.log(`${all('bursts').length} bursts, ${faults.length} lasting faults, ${all('alerts').length} pages.`);
for (const [kind, tolerance] of Object.entries(TOLERANCES)) {
  const errors = all('shares').flatMap((each) => (each.kind === kind ? each.points : []));
  const worst = errors.reduce((most, points) => Math.max(most, points), 0);
  console.log(`The worst share of a ${kind} is off by ${worst.toFixed(2)} points, of ${tolerance} allowed.`);
}
const overstated = all('shares').reduce((most, each) => Math.max(most, each.overstated), 0);
console.log(`Time served is overstated by ${overstated.toFixed(2)} points at most, of ${MOST_OVERSTATED} allowed.`);
