import type { Report } from './report.ts';
import { printable } from './text.ts';

export function tableOf({ findings, daemonSets }: Report): string {
  const width = Math.max('DAEMONSET'.length, ...daemonSets.map(({ name }) => name.length));
  const lines = [
    `${'DAEMONSET'.padEnd(width)}  COVERED`,
    ...daemonSets.map(({ name, covered, eligible }) => `${name.padEnd(width)}  ${covered} of ${eligible}`),
    ...findings.flatMap(({ severity, rule, cause, summary, evidence }) => [
      '',
      `${severity}  ${rule}/${cause}  ${summary}`,
      ...evidence.map((line) => `  ${line}`),
    ]),
    ...(findings.length === 0 ? ['', 'No findings.'] : []),
  ];
  return lines.map(printable).join('\n');
}
