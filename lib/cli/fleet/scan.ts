import { SETTINGS_FILE } from '../../base/names.ts';
import { scanEachContext, type ContextsOptions } from '../../fleet/scan.ts';
import type { ClusterOutcome, Member } from '../../fleet/side-by-side.ts';
import { scanColumns } from '../../fleet/summary.ts';
import { fleetPageOf, type Scanned } from '../../html/fleet-page.ts';
import { mapDataOf } from '../../html/map-data.ts';
import type { ScanOptions } from '../../scan/scan.ts';
import { notesOf } from '../../scan/summary.ts';
import { settingsHere } from '../../scan/whose-settings.ts';
import type { Settings } from '../../settings/settings.ts';
import { paintFor } from '../colour.ts';
import { progress } from '../progress.ts';
import { tableOf } from '../scan/table.ts';
import type { SettingsChoice } from '../settings-file.ts';
import { screenOf } from '../wrap.ts';
import { fleetText, jsonOf, warnOfFailures, worstStatus } from './output.ts';

function details({ report, target }: Scanned, verbose?: boolean): string[] {
  const hasDetails = [report.findings, report.settling, notesOf(report)].some(({ length }) => length > 0);
  return hasDetails ? [tableOf(report, { ...screenOf(process.stdout), target, verbose })] : [];
}

type Format = (outcomes: readonly ClusterOutcome<Scanned>[], verbose?: boolean) => string | Promise<string>;

const formats: Record<'table' | 'json' | 'html' | 'prometheus', Format> = {
  table: (outcomes, verbose) =>
    fleetText<Scanned, Member>(
      outcomes,
      { ...scanColumns, details: (scanned) => details(scanned, verbose) },
      paintFor(process.stdout),
    ),
  json: (outcomes) => jsonOf(outcomes, ({ report }) => report),
  html: fleetPageOf,
  async prometheus(outcomes) {
    const { metricsByContext } = await import('../../scan/metrics.ts');
    const scans = outcomes.map(({ cluster, result }) => ({ context: cluster.label, report: result?.report }));
    return (await metricsByContext(scans)).trimEnd();
  },
};

interface FleetScanOptions extends Omit<ScanOptions, 'config'>, SettingsChoice, ContextsOptions {
  output: keyof typeof formats;
  timeout: number;
  verbose?: boolean;
}

function sayWhereUsed({ cluster }: Settings, contexts: readonly string[]): void {
  progress(
    contexts.length > 0
      ? `Using ./${SETTINGS_FILE}, the settings of ${cluster}, only for ${contexts.toSorted().join(', ')}.`
      : `Not using ./${SETTINGS_FILE}, the settings of ${cluster}. To use it, add --config-for CONTEXT=${SETTINGS_FILE}`,
  );
}

export async function scanContexts({ config, ...flags }: FleetScanOptions): Promise<number> {
  const isNamed = flags.configFor?.some((pair) =>
    [SETTINGS_FILE, `./${SETTINGS_FILE}`].some((file) => pair.endsWith(`=${file}`)),
  );
  const settings = config === undefined && !isNamed ? settingsHere() : undefined;
  const usedFor: string[] = [];
  const found = settings && { settings, onUse: (context: string) => void usedFor.push(context) };
  const options = { ...flags, found, config: config === false ? undefined : config };
  const outcomes = await scanEachContext(options, (report, scan, own): Scanned => ({
    report,
    target: scan.target,
    map: options.output === 'html' ? mapDataOf(report, scan, own) : undefined,
  }));
  if (settings) sayWhereUsed(settings, usedFor);
  console.log(await formats[options.output](outcomes, options.verbose));
  if (options.output !== 'table') warnOfFailures(outcomes);
  return worstStatus(outcomes);
}
