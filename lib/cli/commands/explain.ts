import { Option } from 'commander';
import { printableJson } from '../../base/printable.ts';
import { explainDaemonSet, explainPlacement } from '../../scan/explain/explanation.ts';
import { areHarmless } from '../../scan/findings.ts';
import { runScan, type ScanOptions } from '../../scan/scan.ts';
import { paintFor } from '../colour.ts';
import { statusOf } from '../exit.ts';
import { daemonSetText, placementText } from '../explain.ts';
import { withScanOptions } from '../options.ts';
import { withProgress } from '../progress.ts';
import type { Register } from '../register.ts';

interface ExplainOptions extends ScanOptions {
  output: 'text' | 'json';
}

async function explain(name: string, node: string | undefined, options: ExplainOptions): Promise<number> {
  const daemonSetId = options.namespace === undefined || name.includes('/') ? name : `${options.namespace}/${name}`;
  const result = await runScan(options, withProgress);
  const [isJson, paint] = [options.output === 'json', paintFor(process.stdout)];

  if (node === undefined) {
    const explanation = explainDaemonSet(result, daemonSetId);
    console.log(isJson ? printableJson(explanation) : daemonSetText(explanation, paint));
    return statusOf(
      areHarmless(explanation.findings) && !explanation.outcomes.some(({ outcome }) => outcome === 'unjudged'),
    );
  }
  const explanation = explainPlacement(result, daemonSetId, node);
  console.log(isJson ? printableJson(explanation) : placementText(explanation, paint));
  return statusOf(areHarmless(explanation.findings) && explanation.outcome !== 'unjudged');
}

export const explainCommand: Register = (program, finish) => {
  withScanOptions(program.command('explain'))
    .description('show why a DaemonSet is, or is not, on a node')
    .argument('<namespace/daemonset>', 'with -n, its name alone will do')
    .argument('[node]', 'without it, all nodes, grouped by outcome')
    .addOption(new Option('-o, --output <format>', 'how to print it').choices(['text', 'json']).default('text'))
    .action(async (name: string, node: string | undefined, options: ExplainOptions) =>
      finish(await explain(name, node, options)),
    );
};
