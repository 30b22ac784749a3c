// `npm run deploy`: every step from a settings file to a running stack. It skips those that are done, so run it again
// after a failure or a change of the settings.

import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { Account, isNotFoundError } from '../lib/aws/account.ts';
import { createSecret } from '../lib/aws/secrets.ts';
import { InputError } from '../lib/base/errors.ts';
import { names, SETTINGS_FILE } from '../lib/base/names.ts';
import { printableLines } from '../lib/base/printable.ts';
import { parseSecretArn } from '../lib/base/secret-arn.ts';
import { agreesToAll, askUnseen } from '../lib/cli/confirm.ts';
import { exit } from '../lib/cli/exit.ts';
import { connectToOwn } from '../lib/cli/install.ts';
import { withClusterOptions } from '../lib/cli/options.ts';
import { progress } from '../lib/cli/progress.ts';
import { sayingDefaultSettings } from '../lib/cli/settings-file.ts';
import { clusterFlagsOf } from '../lib/kubernetes/cluster-flags.ts';
import { explainFailure } from '../lib/kubernetes/failures.ts';
import type { KubeconfigChoice } from '../lib/kubernetes/kubeconfig.ts';
import { Bot } from '../lib/notify/slack/bot.ts';
import { botSecretSchema, originsIn, pacer } from '../lib/notify/slack/client.ts';
import { settingsFrom } from '../lib/pipeline/settings.ts';
import type { Settings } from '../lib/settings/settings.ts';

interface DeployOptions extends KubeconfigChoice {
  config: string;
  yes?: boolean;
}

/** Left to itself, the CDK ranks keys, profiles and regions otherwise than the SDK, and could act in another account. */
function cdk({ caller }: Account, ...args: string[]): void {
  const { AWS_PROFILE: profile } = process.env;
  const { status } = spawnSync('cdk', [...args, ...(profile ? [`--profile=${profile}`] : [])], {
    cwd: join(import.meta.dirname, '..'),
    env: { ...process.env, AWS_REGION: caller.region, AWS_DEFAULT_PROFILE: undefined },
    stdio: 'inherit',
  });
  if (status !== 0) throw new InputError(`cdk ${args[0] ?? ''} failed. Fix the cause above, and run this again.`);
}

/** Never replaces a secret. One that this login may not read is left for `doctor` to check. */
async function storeBotToken({ slack }: Settings, account: Account): Promise<void> {
  if (slack?.via !== 'bot' || parseSecretArn(slack.secret)) return;
  if (!(await account.secret(slack.secret, botSecretSchema).then(() => false, isNotFoundError))) return;

  const botToken = await askUnseen(`Slack's Bot User OAuth Token, to store in the secret ${slack.secret}:`);
  if (!botSecretSchema.safeParse({ botToken }).success) {
    throw new InputError("expected a token that starts with xoxb-, from the app's page OAuth & Permissions.");
  }
  await new Bot(botToken, pacer(), originsIn(process.env).api).identify();
  await createSecret(slack.secret, { botToken });
}

async function deploy(options: DeployOptions): Promise<number> {
  const { config, yes = false } = options;
  const settings = settingsFrom(config);
  const needsInstall = !settings.eks?.applyManifests;
  const account = await Account.open();
  // The install checks this too, but by then a wrong account or context would have a stack.
  if (needsInstall) await connectToOwn(options);

  const place = `aws://${account.caller.account}/${account.caller.region}`;
  const needsBootstrap = !(await account.isBootstrapped());
  progress(`Deploying ${settings.cluster} to ${place}.`);
  await storeBotToken(settings, account);
  if (needsBootstrap && !(await agreesToAll([`Bootstrap the CDK in ${place}?`], yes))) return exit.unfinished;

  cdk(account, 'synth', '--quiet', '-c', `settings=${resolve(config)}`);
  if (needsBootstrap) cdk(account, 'bootstrap', '--app=cdk.out', place);
  const approval = yes ? ['--require-approval=never'] : [];
  // By name, since a deploy of another cluster from this checkout may have written cdk.out meanwhile.
  cdk(account, 'deploy', names.stack(settings.cluster), '--app=cdk.out', '--import-existing-resources', ...approval);
  if (!needsInstall) return exit.clean;
  // In a process of its own, since a question has closed standard input in this one.
  const install = ['install', `--config=${config}`, ...clusterFlagsOf(options), ...(yes ? ['--yes'] : [])];
  return (
    spawnSync(process.execPath, [join(import.meta.dirname, 'everynode.ts'), ...install], { stdio: 'inherit' }).status ??
    exit.unfinished
  );
}

await sayingDefaultSettings(withClusterOptions(new Command('npm run deploy --')))
  .description("store Slack's token and bootstrap the CDK if need be, deploy the stack, and install its manifests")
  .option('--config <file>', "the stack's settings", SETTINGS_FILE)
  .option('-y, --yes', 'do not ask')
  .action(async (options: DeployOptions) => void (process.exitCode = await deploy(options)))
  .parseAsync()
  .catch((error: unknown) => {
    console.error(printableLines(`everynode: ${explainFailure(error)}`));
    process.exitCode = exit.unusable;
  });
