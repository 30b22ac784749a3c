import { cached } from '../../lib/aws/cached.ts';
import { readSecret } from '../../lib/aws/secrets.ts';
import { SsmAutomation } from '../../lib/aws/ssm-automation.ts';
import type { WebhookSettings } from '../../lib/config/hook-settings.ts';
import { MINUTE_MS } from '../../lib/coverage/time.ts';
import type { HookCaller } from '../../lib/hooks/call.ts';
import { Webhook, webhookSecretSchema } from '../../lib/hooks/webhook.ts';
import { log, settings } from '../runtime.ts';

const secretOf = ({ secret }: WebhookSettings) => cached(MINUTE_MS, () => readSecret(secret, webhookSecretSchema));

const automation = new SsmAutomation();
const webhooks = new Map(
  settings.hooks.map(({ name, webhook }) => [name, webhook && new Webhook(webhook, secretOf(webhook))]),
);

export const callHook: HookCaller = async ({ name, ssm }, call) => {
  await webhooks.get(name)?.send(call);
  const execution = ssm && (await automation.start(ssm, call));
  log.info('hook called', { hook: name, call: call.id, type: call.type, finding: call.data.finding?.id, execution });
};
