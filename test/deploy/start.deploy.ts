// Runs the commands of docs/start.md as written, each on a terminal in a copy of the checkout, and answers their prompts.
//
// Real: npm, the installed package, the control plane, Prometheus with the shipped rules and their waits, and the CDK.
// Stand-ins:
// - MiniStack for AWS, with the additions that docs/lab.md lists. The account starts without a bootstrap or a secret.
// - The lab's API server for the EKS cluster, under the context that `aws eks update-kubeconfig` would name.
// - Simulated kubelets, whose pods run nothing. So the test runs the forwarder, with its pod's environment and token.
// - The lab's Slack for Slack, with an app that is already installed and invited.
// - This checkout's node_modules for those that a new checkout would fetch, and a temporary folder for npm's global one.
// The two ways run side by side on one cluster, after one install. They take the page's own ports, 9811 and 9090.
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { MINUTE_MS } from '../../lib/base/time.ts';
import { daemonSetManifest } from '../builders/manifests.ts';
import { ACCOUNT, REGION } from '../lab/aws/moto.ts';
import { cdkEnvironment } from '../lab/aws/deploy.ts';
import { eventually } from '../lab/index.ts';
import { startEks } from '../lab/ministack/ministack.ts';
import { BOT_TOKEN, SlackStandIn } from '../lab/slack/slack.ts';
import { Workspace } from '../lab/workspace.ts';
import { checkoutIn } from '../package/sources.ts';
import { ROOT } from '../support/run.ts';
import { closeLab, startForwarder } from './site.ts';
import { typeInTerminal } from './terminal.ts';

const PATIENCE_MS = 10 * MINUTE_MS;
const CONTEXT = `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/prod`;
const CNI = daemonSetManifest('cni', { namespace: 'kube-system' });
const TOKEN_PROMPT = /Token, to store in the secret \S+: $/;
const ANSWERS = [
  [TOKEN_PROMPT, BOT_TOKEN],
  [/(\[y\/N\]|\(y\/n\)\??)\s*$/, 'y'],
];

const sections = readFileSync(join(ROOT, 'docs/start.md'), 'utf8').split(/^## /m);
const sectionOn = (heading) => sections.find((text) => text.startsWith(`${heading}\n`));
const commandsUnder = (heading) =>
  [...sectionOn(heading).matchAll(/^```sh\n(.*?)\n```/gms)].flatMap(([, block]) => block.split('\n'));

const workspace = new Workspace();
const [first, second, prefix] = ['first', 'second', 'global'].map((name) => workspace.path(name));
const env = { PATH: [join(prefix, 'bin'), process.env.PATH].join(delimiter), npm_config_update_notifier: 'false' };
let slack, aws, cluster;

/** Gives what the line showed. One that ends in & runs until the test ends. */
async function type(line, cwd, more = {}) {
  const launch = { cwd, env: { ...env, KUBECONFIG: cluster?.kubeconfig, ...more } };
  if (!line.endsWith('&')) return typeInTerminal(workspace, line, launch, ANSWERS);
  const job = workspace.service(
    line.split(' ')[0],
    { ...launch, command: ['bash', '-c', `${line} wait $!`] },
    () => true,
  );
  await job.start();
  return '';
}

async function startAccount() {
  slack = await SlackStandIn.start();
  workspace.onClose(() => slack.close());
  workspace.env.EVERYNODE_SLACK_ORIGIN = slack.origin;
  ({ aws, cluster } = await startEks(workspace, 'prod', ['worker-1', 'worker-2']));
  await cluster.apply(CNI);
  await cluster.readyPods(CNI, 'worker-1', 'worker-2');
  await cluster.kubectl('config', 'rename-context', 'lab', CONTEXT);
}

async function install() {
  // Otherwise the CDK would ask AWS's own site for its notices.
  workspace.write('.cdk.json', JSON.stringify({ notices: false }));
  await Promise.all([first, second].map(checkoutIn));
  for (const line of commandsUnder('Install')) {
    await type(line, first, { npm_config_prefix: prefix, npm_config_offline: 'true', npm_config_audit: 'false' });
  }
}

beforeAll(() => Promise.all([startAccount(), install()]), PATIENCE_MS);
afterAll(() => closeLab(workspace));

test.each(['With Prometheus', 'With Slack'])('%s, it takes at most six commands, one to a line', (heading) => {
  const commands = ['Install', heading].flatMap(commandsUnder);

  expect(commands.length).toBeLessThanOrEqual(6);
  expect(commands.filter((line) => /&&|[;|`]|\$\(/.test(line))).toEqual([]);
});

test.concurrent(
  'with Prometheus, the alert fires',
  async () => {
    const [alerts, map] = [...sectionOn('With Prometheus').matchAll(/<(http:.*?)>/g)].map(([, url]) => url);
    for (const line of commandsUnder('With Prometheus')) await type(line, first);

    const firing = await eventually(
      'an alert fires',
      async () => {
        const { data } = await (await fetch(new URL('/api/v1/alerts', alerts))).json();
        if (data.alerts.some(({ state }) => state === 'firing')) return data.alerts;
        throw new Error(`${JSON.stringify(data)}\n${readFileSync(workspace.path('everynode.log'), 'utf8')}`);
      },
      { timeoutMs: 4 * MINUTE_MS },
    );

    const labels = { alertname: 'EverynodeCriticalFinding', namespace: 'test', daemonset: 'first-alert' };
    expect(firing.filter(({ state }) => state === 'firing')).toMatchObject([{ labels }]);
    expect(await (await fetch(map)).text()).toContain('test/first-alert');
    expect(readFileSync(workspace.path('everynode.log'), 'utf8')).toContain(
      'Using ./everynode.yaml, the settings of prod.',
    );
  },
  PATIENCE_MS,
);

test.concurrent(
  'with Slack, the message arrives, and then shows the end',
  async () => {
    const shown = [];
    for (const line of commandsUnder('With Slack')) {
      shown.push(await type(line, second, cdkEnvironment(workspace, aws)));
      if (line.includes('deploy')) await startForwarder(workspace, aws, cluster);
    }

    const messages = slack.messagesAbout('DRILL');
    expect(messages).toMatchObject([{ channel: '#platform' }]);
    expect(messages[0].earlier).not.toEqual([]);
    expect(shown.at(-1)).toMatch(/^slack +pass[^]*^slack-end +pass/m);
    expect(slack.refusals).toEqual([]);
    expect(shown.join()).not.toContain(BOT_TOKEN);

    const again = await type('npm run deploy -- --yes', second, cdkEnvironment(workspace, aws));
    expect(again).toContain('everynode is installed');
    expect(again).not.toMatch(/Token|Bootstrapping/);
  },
  PATIENCE_MS,
);

test.concurrent.each([
  [
    "another cluster's settings",
    { clusterUid: '11111111-1111-4111-8111-111111111111' },
    BOT_TOKEN,
    'is another cluster',
  ],
  ['what is no bot token', {}, 'xoxp-of-a-user', 'expected a token that starts with xoxb-'],
  ['a token that Slack refuses', {}, 'xoxb-revoked', 'Slack refused the bot token: invalid_auth'],
])('deploy stores nothing, given %s', async (_, changes, token, says) => {
  const own = await SlackStandIn.start();
  workspace.onClose(() => own.close());
  const section = { secret: 'never-stored', channel: '#platform' };
  const settings = { version: 1, cluster: 'prod', eks: { applyManifests: false }, slack: section, ...changes };
  const line = `npm run deploy -- --config ${workspace.write(`${token}.json`, JSON.stringify(settings))}`;
  const more = {
    ...cdkEnvironment(workspace, aws),
    KUBECONFIG: cluster.kubeconfig,
    EVERYNODE_SLACK_ORIGIN: own.origin,
  };

  await expect(
    typeInTerminal(workspace, line, { cwd: first, env: { ...env, ...more } }, [[TOKEN_PROMPT, token]]),
  ).rejects.toThrow(says);

  await expect(new SecretsManager(aws.clientConfig).describeSecret({ SecretId: section.secret })).rejects.toMatchObject(
    { name: 'ResourceNotFoundException' },
  );
});
