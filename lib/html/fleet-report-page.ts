import type { ServiceReport } from '../availability/report.ts';
import type { ClusterOutcome } from '../fleet/side-by-side.ts';
import { FAILED, reportColumns, verdictOf } from '../fleet/summary.ts';
import { html } from './markup.ts';
import { byCounts } from './order.ts';
import { reportBody, reportDocument, sectionOf } from './report-page.ts';

/** First a cluster that could not be read, then one with nothing on record, then by the share that was not served. */
function gravityOf({ result }: ClusterOutcome<ServiceReport>): number[] {
  const sumOf = (part: 'served' | 'wanted') =>
    result?.daemonSets.reduce((sum, { nodeSeconds }) => sum + nodeSeconds[part], 0) ?? 0;
  const [served, wanted] = [sumOf('served'), sumOf('wanted')];
  return [Number(!result), Number(wanted === 0), wanted && 1 - served / wanted];
}

/** The summary, and then the report of each cluster. */
export function fleetReportPageOf(outcomes: readonly ClusterOutcome<ServiceReport>[]): string {
  const { headings, cells, words } = reportColumns;
  const period = outcomes.find(({ result }) => result)?.result;
  const rows = outcomes
    .toSorted((a, b) => byCounts(gravityOf(a), gravityOf(b)))
    .map(({ cluster, result }) => [cluster.label, ...(result ? cells(result) : [FAILED])]);
  const title = verdictOf(outcomes, words);
  const reports = outcomes.map(({ cluster: { label }, result, error }) =>
    result
      ? reportBody({ ...result, cluster: label })
      : html`<h1>${label} ${FAILED}</h1>
          <p>${error}</p>`,
  );
  const summary = sectionOf({
    title: 'All DaemonSets together',
    headings: ['Cluster', ...headings],
    rows,
    ifEmpty: '',
  });
  return reportDocument(
    title,
    html`<h1>${title}</h1>
      ${period ? html`<p>From ${period.from} to ${period.to}</p>` : ''}
      <div class="summary">${summary}</div>
      ${reports.map(
        (report) =>
          html`<hr />
            <article>${report}</article>`,
      )}`,
  );
}
