import { countOf } from '../base/wording.ts';
import type { CommandTarget } from '../kubernetes/cluster-flags.ts';
import type { Report } from '../scan/report.ts';
import { describeSkip, describeSkipped } from '../scan/skips.ts';
import {
  summariesOf,
  controllerCountOf,
  type DaemonSetSummary,
  type FindingGroup,
  type Note,
} from '../scan/summary.ts';
import type { Step } from './browser/data.ts';
import { linkTo, onlySkip, type View } from './browser/view.ts';
import { textOf } from './finding-text.ts';
import { html, type Markup } from './markup.ts';

/** What links and commands are aimed at. `cluster` is empty unless the page has several. */
export interface Aim {
  cluster: string;
  target: CommandTarget;
}

const OPEN_CARDS = 5;

export const badge = (tone: string, text: string): Markup => html`<span class="badge ${tone}">${text}</span>`;

const commandBox = (command: string) =>
  html`<div class="command"><code>${command}</code><button class="copy needs-script" type="button">Copy</button></div>`;

const stepParts = ({ lines, command }: Step) => [
  ...lines.map((line) => html`<p>${line}</p>`),
  command ? commandBox(command) : '',
];

/** A link to the map, which shows as plain text where scripts are off. */
const mapLink = (view: Partial<View>, text: string) =>
  html`<a class="needs-script" href="${linkTo(view)}">${text}</a><span class="without-script">${text}</span>`;

function showOnMap({ daemonSet, cause, example }: FindingGroup, isSettling: boolean, cluster: string): Markup {
  const cells = example.node ? { outcome: isSettling ? 'settling' : cause, rows: 'nodes' } : {};
  return html`<a class="needs-script" href="${linkTo({ cluster, daemonset: daemonSet, ...cells })}"
    >Show on the map</a
  >`;
}

export function findingCard(group: FindingGroup, at: number, isSettling: boolean, { cluster, target }: Aim): Markup {
  const { severity, cause, subject, age, count, example } = group;
  const { what, lead, more, evidence } = textOf(example, target);
  const [tone, isOpen] = isSettling ? ['settling', false] : [severity, at < OPEN_CARDS];
  return html`<details
    class="card"
    data-key="${[cause, group.daemonSet, example.reason].join(' ')}"
    ${isOpen ? 'open' : ''}
  >
    <summary>
      ${badge(tone, tone)} ${what} <span class="faint">(${cause}, ${age})</span>
      ${count > 1 ? html`<span class="faint in-all">In all: ${subject}</span>` : ''}
    </summary>
    ${stepParts(lead)} ${showOnMap(group, isSettling, cluster)}
    <details class="more">
      <summary>More</summary>
      ${stepParts(more)}
      <ul>
        ${evidence.map((line) => html`<li>${line}</li>`)}
      </ul>
    </details>
  </details>`;
}

export const faultsSection = (title: 'Findings' | 'Settling', groups: readonly FindingGroup[], aim: Aim): Markup =>
  html`<section id="${title.toLowerCase()}" tabindex="-1">
    <h2>${title}</h2>
    ${groups.map((group, at) => findingCard(group, at, title === 'Settling', aim))}
  </section>`;

export const notesList = (notes: readonly Note[]): Markup =>
  html`<ul class="notes">
    ${notes.map(({ label, text }) => html`<li><strong>${label}:</strong> ${text}</li>`)}
  </ul>`;

// Capped, so that one uncovered node in thousands still leaves a visible gap in the bar.
const shareOf = ({ covered, eligible }: DaemonSetSummary) =>
  covered === eligible ? 1 : Math.min(covered / eligible, 0.94);

function daemonSetRow(summary: DaemonSetSummary, report: Report, cluster: string): Markup {
  const { name, covered, eligible, worst, findingCount, isIgnored, skips } = summary;
  const settling = report.settling.filter(({ daemonSet }) => daemonSet === name).length;
  const controllerCount = controllerCountOf(summary);
  return html`<tr data-key="${name}">
    <th scope="row">${mapLink({ cluster, daemonset: name }, name)}</th>
    <td>
      ${eligible > 0 ? html`<progress class="${worst ?? 'settling'}" value="${shareOf(summary)}" aria-hidden="true"></progress>` : ''}
      ${covered} of ${eligible}
    </td>
    <td class="${controllerCount ? 'controller' : 'same faint'}">${controllerCount || 'the same'}</td>
    <td>
      ${worst ? badge(worst, countOf(findingCount, 'finding')) : ''}
      ${settling > 0 ? badge('settling', `${settling} settling`) : ''} ${isIgnored ? badge('ignored', 'ignored') : ''}
    </td>
    <td class="skips">
      ${skips.map((skip) => html`<div>${mapLink({ cluster, daemonset: name, outcome: 'skipped', skip: onlySkip(describeSkip(skip)) }, describeSkipped(skip))}</div>`)}
    </td>
  </tr>`;
}

export const daemonSetsSection = (report: Report, cluster: string): Markup =>
  html`<section id="daemonsets" tabindex="-1">
    <h2>DaemonSets</h2>
    <div class="card">
      <table>
        <thead>
          <tr>
            ${['DaemonSet', 'Covered', 'Controller says', 'Faults', 'Skips'].map((title) => html`<th scope="col">${title}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${summariesOf(report).map((summary) => daemonSetRow(summary, report, cluster))}
        </tbody>
      </table>
    </div>
  </section>`;
