// The pages of `serve`. Their script asks for `/` again and again, so both have the same script and styles.

import type { Report } from '../scan/report.ts';
import type { ScanOptions, ScanResult } from '../scan/scan.ts';
import { totalsOf } from '../scan/summary.ts';
import { browserScript } from './assets.ts';
import { mapDataOf } from './map-data.ts';
import { dataBlock, html, type Markup } from './markup.ts';
import { clusterBody, SCAN_STYLES } from './scan-page.ts';
import { documentOf } from './shell.ts';

let script: string | undefined;

const liveDocumentOf = (title: string, body: Markup) =>
  documentOf({ title, body, styles: [...SCAN_STYLES, 'live'], script: (script ??= browserScript()), isLive: true });

export function livePageOf(report: Report, scan: ScanResult, options: ScanOptions, etag: string): string {
  const data = mapDataOf(report, scan, options);
  return liveDocumentOf(
    totalsOf(report),
    html`<div id="stale" class="warning" role="alert" hidden></div>
      <div id="live" data-etag="${etag}" data-judged-at="${report.judgedAt}">
        ${clusterBody(report, data, scan.target)}
      </div>
      ${dataBlock('data', data)}`,
  );
}

export const blindPageOf = (reason: string): string =>
  liveDocumentOf(
    'No current view',
    html`<div id="stale" class="warning" role="alert">
      <p id="reason">${reason.split('\n').map((line) => html`<span>${line}</span>`)}</p>
    </div>`,
  );
