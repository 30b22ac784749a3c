import { printable } from '../base/printable.ts';
import { timestamp } from '../base/time.ts';
import type { ClusterOutcome } from '../fleet/side-by-side.ts';
import { FAILED, scanColumns, verdictOf, type SummaryCell } from '../fleet/summary.ts';
import type { CommandTarget } from '../kubernetes/cluster-flags.ts';
import { SEVERITIES } from '../scan/findings.ts';
import type { Report } from '../scan/report.ts';
import { groupsOf, notesOf } from '../scan/summary.ts';
import { browserScript } from './assets.ts';
import type { PackedMap } from './browser/data.ts';
import { linkTo } from './browser/view.ts';
import { dataBlock, html, type Markup } from './markup.ts';
import { byCounts } from './order.ts';
import { clusterBody, SCAN_STYLES } from './scan-page.ts';
import { badge, findingCard, notesList } from './sections.ts';
import { documentOf } from './shell.ts';

export interface Scanned {
  report: Report;
  target: CommandTarget;
  /** Left out unless a page is asked for. */
  map?: PackedMap;
}

/** The template's attribute is made printable, and a link must match it. */
const nameOf = (label: string) => printable(label);

/** The counts by which clusters are ranked, gravest first. One that could not be read may hide anything. */
function gravityOf({ result }: ClusterOutcome<Scanned>): number[] {
  if (!result) return [1];
  const { findings, unjudged, settling } = result.report;
  const [critical = 0, warning = 0, info = 0] = SEVERITIES.map(
    (each) => findings.filter(({ severity }) => severity === each).length,
  );
  return [0, critical, warning, unjudged.length, info, settling.length];
}

/** The page is as old as its oldest scan. */
const timeOf = (outcomes: readonly ClusterOutcome<Scanned>[]) =>
  outcomes.flatMap(({ result }) => result?.report.judgedAt ?? []).sort()[0] ?? timestamp(Date.now());

const cellOf = (cell: SummaryCell, at: number) => {
  const { text, tone } = typeof cell === 'string' ? { text: cell, tone: undefined } : cell;
  return html`<td data-label="${scanColumns.headings[at] ?? ''}">${tone ? badge(tone, text) : text}</td>`;
};

function rowOf({ cluster: { label }, result }: ClusterOutcome<Scanned>): Markup {
  if (!result) {
    return html`<tr>
      <th scope="row">${label}</th>
      <td colspan="${scanColumns.headings.length}">${badge('critical', FAILED)}</td>
    </tr>`;
  }
  const href = linkTo({ cluster: nameOf(label) });
  return html`<tr>
    <th scope="row">
      <a class="cluster needs-script" href="${href}">${label}</a><span class="without-script">${label}</span>
    </th>
    ${scanColumns.cells(result).map(cellOf)}
  </tr>`;
}

function detailsOf({ cluster, result, error }: ClusterOutcome<Scanned>): Markup[] {
  if (!result) return [html`<div class="card failure">${error.split('\n').map((line) => html`<p>${line}</p>`)}</div>`];
  const { findings, judgedAt } = result.report;
  const notes = notesOf(result.report);
  const aim = { cluster: nameOf(cluster.label), target: result.target };
  const cards = groupsOf(findings, judgedAt).map((group, at) => findingCard(group, at, false, aim));
  return notes.length > 0 ? [notesList(notes), ...cards] : cards;
}

function sectionOf(outcome: ClusterOutcome<Scanned>): Markup | '' {
  const details = detailsOf(outcome);
  return details.length === 0
    ? ''
    : html`<section>
        <h2>${outcome.cluster.label}</h2>
        ${details}
      </section>`;
}

function templateOf({ cluster: { label }, result }: ClusterOutcome<Scanned>, at: number): Markup | '' {
  if (!result?.map) return '';
  return html`<template id="cluster-${at}" data-cluster="${label}">
      <p><a class="cluster" href="${linkTo({})}">All clusters</a> / <strong>${label}</strong></p>
      ${clusterBody(result.report, result.map, result.target, nameOf(label))}
    </template>
    ${dataBlock(`cluster-${at}-data`, result.map)}`;
}

/** The summary and every cluster's findings, which need no script. A cluster's name leads to its own page. */
export function fleetPageOf(scanned: readonly ClusterOutcome<Scanned>[]): string {
  const outcomes = scanned.toSorted((a, b) => byCounts(gravityOf(a), gravityOf(b)));
  const body = html`<div id="fleet">
      <header>
        <nav><span class="brand">everynode</span></nav>
        <h1>${verdictOf(outcomes)}</h1>
        <p class="faint">As of ${timeOf(outcomes)}</p>
      </header>
      <main>
        <div id="clusters" class="card summary">
          <table>
            <thead>
              <tr>
                ${['Cluster', ...scanColumns.headings].map((title) => html`<th scope="col">${title}</th>`)}
              </tr>
            </thead>
            <tbody>
              ${outcomes.map(rowOf)}
            </tbody>
          </table>
        </div>
        ${outcomes.map(sectionOf)}
        <p class="without-script faint">With JavaScript, this page also has each cluster's DaemonSets and map.</p>
      </main>
    </div>
    <div id="cluster"></div>
    ${outcomes.map(templateOf)}`;
  return documentOf({
    title: verdictOf(outcomes),
    body,
    styles: [...SCAN_STYLES, 'fleet', 'summary'],
    script: browserScript(),
  });
}
