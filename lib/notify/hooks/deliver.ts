import * as z from 'zod';
import type { Log } from '../../base/log.ts';
import { eventDetailSchema } from '../../findings/event-schemas.ts';
import { earlierSchema, findingSchema, headlineOf } from '../../findings/finding.ts';
import { factsOf, fill } from '../../findings/hook-parameters.ts';
import { callId, type HookCaller } from '../../remedies/hook-call.ts';
import { matchesFilters, type Hook } from '../../settings/hooks.ts';

/** Only as much as is needed here. The rest is passed on as it came. */
export const hookEventSchema = z.object({
  'detail-type': z.string(),
  detail: eventDetailSchema
    .extend({ finding: findingSchema.loose().optional(), earlier: earlierSchema, node: z.string().optional() })
    .loose(),
});

type HookEvent = z.infer<typeof hookEventSchema>;

function matchesHeadline(hook: Hook, headline: string): boolean {
  const [rule = '', cause = '', severity = ''] = headline.split('/');
  return matchesFilters(hook, { rule, cause, severity });
}

/** Hands one event to one hook. It rejects if that should be tried again. */
export async function deliver(hook: Hook, event: HookEvent, run: HookCaller, log: Log): Promise<void> {
  if (hook.remedy) throw new Error(`the hook ${hook.name} is a remedy, and no event runs a remedy`);

  const { cluster, eventId, at, finding, earlier, node } = event.detail;
  // A hook may act on the node, or open a ticket that nothing closes.
  if (finding?.drill) return;
  // The hook's rule passes the end of every finding that has changed. It is for the hooks that the finding ever matched.
  if (finding && earlier && ![headlineOf(finding), ...earlier].some((each) => matchesHeadline(hook, each))) return;
  const filled = fill(hook.parameters, finding ? factsOf(cluster, finding) : { cluster, node });
  if (filled.kind === 'lacking') {
    log.warn('hook skipped', { hook: hook.name, eventId, because: filled.because });
    return;
  }
  await run(hook, {
    id: callId(cluster, hook, eventId),
    type: event['detail-type'].toLowerCase().replaceAll(' ', '.'),
    at,
    data: event.detail,
    parameters: filled.parameters,
  });
}
