import { causeOf, lengthOf, sectionsOf, titleOf, type Section } from '../availability/report-tables.ts';
import type { DaemonSetService, PublicPeriod, ServiceReport } from '../availability/report.ts';
import { timestamp } from '../base/time.ts';
import { html, type Markup } from './markup.ts';
import { documentOf } from './shell.ts';

const WIDTH = 1000;
/** So that a gap of a minute shows in a year. */
const NARROWEST = 2;
const TICKS = 5;

function barOf({ from, to }: ServiceReport, kind: string, start: string, end: string | null, title: string): Markup {
  const [first, last] = [Date.parse(from), Date.parse(to)];
  const xOf = (time: string) => Math.min(1, Math.max(0, (Date.parse(time) - first) / (last - first))) * WIDTH;
  const width = Math.max(NARROWEST, xOf(end ?? to) - xOf(start));
  const x = Math.min(xOf(start), WIDTH - width);
  return html`<rect class="${kind}" x="${x.toFixed(1)}" width="${width.toFixed(1)}" height="1"
    ><title>${title}</title></rect
  >`;
}

/** Blind periods are drawn last: a gap that spans one was not seen during it. */
function laneOf(report: ServiceReport, { name, wantedPeriods, shortGapPeriods }: DaemonSetService): Markup {
  const barsOf = (kind: string, periods: readonly PublicPeriod[], what: string) =>
    periods.map(({ start, end, seconds }) =>
      barOf(report, kind, start, end, `${what} ${lengthOf(seconds)} from ${start}`),
    );
  const gaps = report.gaps
    .filter(({ daemonSet }) => daemonSet === name)
    .map((gap) => {
      const title = `${gap.node ?? 'All nodes'}: ${causeOf(gap)} for ${lengthOf(gap.seconds)} from ${gap.start}`;
      return barOf(report, 'gap', gap.start, gap.end, title);
    });
  return html`<div>${name}</div>
    <svg
      viewBox="0 0 ${WIDTH} 1"
      preserveAspectRatio="none"
      role="img"
      aria-label="The gaps of ${name}, as listed below"
    >
      <rect class="unwanted" width="${WIDTH}" height="1" />
      ${barsOf('clear', wantedPeriods, 'Wanted for')}
      ${barsOf('partly-blind', report.partlyBlindPeriods, 'Without the forwarder for')}
      ${barsOf('short', shortGapPeriods, 'Short gaps within')} ${gaps}
      ${barsOf('blind', report.blindPeriods, 'Blind for')}
    </svg>`;
}

/** A lane for each DaemonSet. */
function timelineOf(report: ServiceReport): Markup {
  const [from, to] = [Date.parse(report.from), Date.parse(report.to)];
  const ticks = Array.from({ length: TICKS }, (_, index) => timestamp(from + ((to - from) * index) / (TICKS - 1)));
  return html`<div class="timeline">
      ${report.daemonSets.map((each) => laneOf(report, each))}
      <div>UTC</div>
      <div class="axis">
        ${ticks.map((tick) => html`<span>${tick.slice(0, -':00Z'.length).replace('T', ' ')}</span>`)}
      </div>
    </div>
    <p class="legend">
      <span class="clear">No gap</span><span class="short">Short gaps</span><span class="gap">A gap on some node</span
      ><span class="partly-blind">Partly blind</span><span class="blind">Blind</span
      ><span class="unwanted">Not wanted, or not yet counted</span>
    </p>`;
}

/** These may break across lines, so that A4 holds every column with names as long as EKS's. */
const NAMES = ['Cluster', 'DaemonSet', 'Pool', 'Node', 'Cause', 'Selector'];

function cellOf(text: string, heading = ''): Markup {
  if (NAMES.includes(heading))
    return html`<td class="name">${text.split(/(?<=[/.,])/).map((part) => html`${part}<wbr />`)}</td>`;
  const [, day = '', time] = /^([-\d]+)(T[:\d]+Z)$/.exec(text) ?? [];
  return time === undefined
    ? html`<td data-label="${heading}">${text}</td>`
    : html`<td class="time"><span>${day}</span><wbr /><span>${time}</span></td>`;
}

const tableOf = ({ headings, rows }: Section) =>
  html`<table>
    <thead>
      <tr>
        ${headings.map((heading) => html`<th scope="col">${heading}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        (row) =>
          html`<tr>
            ${row.map((cell, index) => cellOf(cell, headings[index]))}
          </tr>`,
      )}
    </tbody>
  </table>`;

export const sectionOf = (section: Section): Markup =>
  html`<section>
    <h2>${section.title}</h2>
    ${section.rows.length > 0 ? tableOf(section) : html`<p>${section.ifEmpty}</p>`}
  </section>`;

/** One file, with no script. */
export const reportDocument = (title: string, body: Markup): string =>
  documentOf({ title, body: html`<main>${body}</main>`, styles: ['colours', 'report', 'summary'] });

export const reportBody = (report: ServiceReport): Markup =>
  html`<h1>${titleOf(report)}</h1>
    ${report.daemonSets.length > 0 ? timelineOf(report) : ''} ${sectionsOf(report).map(sectionOf)}
    <h2>How this is counted</h2>
    ${report.method.map((sentence) => html`<p>${sentence}</p>`)}`;

export const reportPageOf = (report: ServiceReport): string => reportDocument(titleOf(report), reportBody(report));
