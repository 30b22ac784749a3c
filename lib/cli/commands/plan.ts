import { Option } from 'commander';
import { printableJson } from '../../base/printable.ts';
import type { PlanReport } from '../../plan/report.ts';
import type { PlanOptions } from '../../plan/run-plan.ts';
import { paintFor } from '../colour.ts';
import { exit } from '../exit.ts';
import { collect, parseNamespace, parseSelector, withClusterOptions } from '../options.ts';
import { markdownOf, tableOf } from '../plan/output.ts';
import { withProgress } from '../progress.ts';
import type { Register } from '../register.ts';
import { withSettingsOptions } from '../settings-file.ts';

const formats = {
  table: (report) => tableOf(report, paintFor(process.stdout)),
  json: printableJson,
  markdown: markdownOf,
} satisfies Record<string, (report: PlanReport) => string>;

interface PlanCommandOptions extends PlanOptions {
  output: keyof typeof formats;
}

async function plan(options: PlanCommandOptions): Promise<number> {
  // Loaded late, so that no other command waits for its schemas.
  const { runPlan } = await import('../../plan/run-plan.ts');
  const report = await runPlan(options, withProgress);
  console.log(formats[options.output](report));
  return report.fails ? exit.unfinished : exit.clean;
}

const repeatable = (flags: string, description: string) =>
  new Option(flags, `${description}; may be repeated`).argParser(collect);

export const planCommand: Register = (program, finish) => {
  withSettingsOptions(withClusterOptions(program.command('plan')), 'reads', 'dump')
    .description('show what a change would do to coverage, without making it')
    .addOption(
      repeatable(
        '-f, --filename <path>',
        "manifests, Terraform's JSON or a ClusterConfig: a file, a folder, or - for standard input",
      ),
    )
    .option('--base <path...>', 'the manifests as they were before, to find what is deleted or renamed')
    .option('-n, --namespace <name>', "for manifests that name none (default: the context's)", parseNamespace)
    .addOption(repeatable('--taint <taint>', 'KEY[=VALUE]:EFFECT to add a taint, with a final - to remove it'))
    .addOption(repeatable('--label <label>', 'KEY=VALUE to set a label, or KEY- to remove it'))
    .option('--nodes <selector>', 'the nodes for --taint and --label (default: all)', parseSelector)
    .addOption(
      repeatable('--dump <path>', 'plan against a dump instead of the cluster').conflicts([
        'kubeconfig',
        'context',
        'as',
        'asGroup',
      ]),
    )
    .addOption(
      new Option('-o, --output <format>', 'how to print the plan').choices(Object.keys(formats)).default('table'),
    )
    .action(async (options: PlanCommandOptions) => finish(await plan(options)));
};
