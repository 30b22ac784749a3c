import { byName } from '../base/wording.ts';
import { contextHintsFor, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import { causeOf } from '../scan/outcome.ts';
import type { Report } from '../scan/report.ts';
import type { ScanOptions, ScanResult } from '../scan/scan.ts';
import { groupsOf, notesOf, scopeOf, totalsOf } from '../scan/summary.ts';
import { browserScript, type Stylesheet } from './assets.ts';
import { isFinding, LEGEND, MARKS, type PackedMap } from './browser/data.ts';
import { linkTo } from './browser/view.ts';
import { mapDataOf } from './map-data.ts';
import { dataBlock, html, type Markup } from './markup.ts';
import { daemonSetsSection, faultsSection, notesList } from './sections.ts';
import { documentOf } from './shell.ts';

const option = (value: string, label = value) => html`<option value="${value}">${label}</option>`;

const optionsFor = (values: readonly string[]) => [...new Set(values)].sort(byName).map((value) => option(value));

const group = (label: string, options: readonly Markup[]) =>
  options.length > 0 ? html`<optgroup label="${label}">${options}</optgroup>` : '';

// Without `autocomplete="off"`, a browser restores a control's value on Back and leaves the map as it was.
const select = (id: string, label: string, options: Markup) =>
  html`<label
    >${label}
    <select id="${id}" autocomplete="off">
      ${options}
    </select></label
  >`;

function outcomeOptions({ outcomes, faults }: PackedMap): Markup {
  const present = [...outcomes, ...faults.filter(({ daemonSet }) => daemonSet === null)];
  const marks = MARKS.filter((each) => present.some(({ mark }) => mark === each)).map((mark) =>
    option(mark, LEGEND[mark].label),
  );
  const causes = present.flatMap(({ mark, reason }) => (isFinding(mark) ? reason : []));
  return html`${option('', 'Any')} ${marks} ${group('Finding', optionsFor(causes))}`;
}

const filters = (data: PackedMap) =>
  html`<search id="filters">
    <label
      >Search <input id="search" type="search" placeholder="Node, pool, instance ID or IP" autocomplete="off"
    /></label>
    ${select('daemonset', 'DaemonSet', html`${option('', 'All')} ${optionsFor(data.daemonSets)}`)}
    ${select('pool', 'Pool', html`${option('', 'All')} ${optionsFor(data.nodes.map(({ pool }) => pool))}`)}
    ${select('outcome', 'Outcome', outcomeOptions(data))}
    ${select('skip', 'Reason for a skip', html`${option('', 'Any')} ${optionsFor(data.outcomes.flatMap(({ skip }) => skip?.obstacles ?? []))}`)}
    ${select('rows', 'Rows', html`${option('pools', 'Pools')} ${option('nodes', 'Nodes')}`)}
    <button id="reset" type="button" data-drawn>Reset</button>
  </search>`;

/** The frame that the page's script draws in. */
const mapSection = (data: PackedMap): Markup =>
  html`<section id="map" class="needs-script" tabindex="-1" aria-label="Coverage map">
    ${filters(data)}
    <div class="status" data-drawn>
      <span id="range" role="status"></span>
      <span id="pager">
        <button id="previous" type="button">Previous</button>
        <button id="next" type="button">Next</button>
      </span>
    </div>
    <div id="panes" data-drawn>
      <div class="card">
        <div id="scroller"><table id="grid" role="grid" aria-label="Coverage by DaemonSet, faulty first"></table></div>
        <div class="foot">
          <ul id="legend"></ul>
          <ul id="skips"></ul>
          <p class="faint">
            A letter is the reason for a skip. A number counts nodes that differ from the rest of their pool.
          </p>
        </div>
      </div>
      <aside id="details" class="card" aria-label="The selected cell" aria-live="polite"></aside>
    </div>
  </section>`;

export const SCAN_STYLES: readonly Stylesheet[] = ['colours', 'elements', 'map', 'grid', 'daemonsets', 'print'];

/** On a page of several clusters, each link names its `cluster`, so that it works in a new tab too. */
export function clusterBody(report: Report, data: PackedMap, target: CommandTarget, cluster = ''): Markup {
  const sectionLink = (title: string, section = title.toLowerCase()) =>
    html`<a href="${cluster ? linkTo({ cluster, section }) : `#${section}`}" data-key="${section}">${title}</a>`;
  const findings = groupsOf(report.findings, report.judgedAt);
  // A node that joins has a settling fault for every DaemonSet, and one card is enough for those.
  const settling = groupsOf(report.settling, report.judgedAt, (fault) => (fault.node ? causeOf(fault) : fault.id));
  return html`<header>
      <nav>
        <span class="brand">everynode</span>
        ${findings.length > 0 ? sectionLink('Findings') : ''}
        <span class="needs-script">${sectionLink('Map')}</span>
        ${settling.length > 0 ? sectionLink('Settling') : ''} ${sectionLink('DaemonSets')}
      </nav>
      <h1>${totalsOf(report)}</h1>
      <p class="faint">${scopeOf(report)}</p>
      ${contextHintsFor(data.texts).map((hint) => html`<p class="faint">${hint}</p>`)}
    </header>
    <main id="report">
      ${notesList(notesOf(report))} ${mapSection(data)}
      ${findings.length > 0 ? faultsSection('Findings', findings, { cluster, target }) : ''}
      ${settling.length > 0 ? faultsSection('Settling', settling, { cluster, target }) : ''}
      ${daemonSetsSection(report, cluster)}
      <p class="without-script faint">With JavaScript, this page also has a map of pools and nodes.</p>
    </main>`;
}

/** Its `explain` commands repeat the scan's `options`. */
export function pageOf(report: Report, scan: ScanResult, options: ScanOptions = {}): string {
  const data = mapDataOf(report, scan, options);
  return documentOf({
    title: totalsOf(report),
    body: html`${clusterBody(report, data, scan.target)} ${dataBlock('data', data)}`,
    styles: SCAN_STYLES,
    script: browserScript(),
  });
}
