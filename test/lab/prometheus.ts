import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ROOT } from '../support/run.ts';
import { freePort, LOOPBACK } from './ports.ts';
import type { Workspace } from './workspace.ts';

export const shipped = (name: string): string => join(ROOT, 'examples/prometheus', name);

/** A real Prometheus that scrapes one target each second. It has the shipped rules, with each `for` cut to a second. */
export async function startPrometheus(workspace: Workspace, target: string) {
  const rules = parse(readFileSync(shipped('rules.yaml'), 'utf8'));
  for (const rule of rules.groups.flatMap((group) => group.rules)) rule.for = '1s';
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [workspace.write('rules.json', JSON.stringify(rules))],
    scrape_configs: [{ job_name: 'everynode', static_configs: [{ targets: [target] }] }],
  };
  const address = `${LOOPBACK}:${await freePort()}`;
  const command = [
    'prometheus',
    `--config.file=${workspace.write('prometheus.json', JSON.stringify(config))}`,
    `--storage.tsdb.path=${workspace.path('prometheus')}`,
    `--web.listen-address=${address}`,
  ];
  await workspace.service('prometheus', { command }, async () => (await fetch(`http://${address}/-/ready`)).ok).start();

  async function ask(path: string, parameters = {}) {
    const answer = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (answer.status !== 'success') throw new Error(answer.error);
    return answer.data;
  }
  return {
    ask,
    values: async (query: string) => (await ask('query', { query })).result.map(({ value }) => Number(value[1])),
    firing: async () => (await ask('alerts')).alerts.filter(({ state }) => state === 'firing'),
  };
}
