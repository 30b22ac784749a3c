import { eventually } from '../eventually.ts';
import type { Workspace } from '../workspace.ts';
import { Lambda } from './lambda.ts';
import type { Moto } from './moto.ts';
import { Poller } from './poller.ts';
import { Queue } from './queues.ts';
import type { Wiring } from './template.ts';

export type RunningFunction = Lambda & { pause(): Promise<void>; resume(): void };

/** Stands in for the Lambda service and EventBridge's clock, wired as the template says. It begins paused. */
export function createRunner(workspace: Workspace, moto: Moto, { functions, mappings, schedules }: Wiring) {
  const pollers: Poller[] = [];
  const lambdas = functions.map((spec): RunningFunction => {
    const lambda = new Lambda(workspace, spec, moto.env);
    const own = mappings
      .filter(({ functionId }) => functionId === spec.logicalId)
      .map((mapping) => new Poller(mapping, new Queue(moto, mapping.queue), lambda));
    pollers.push(...own);
    return Object.assign(lambda, {
      pause: async () => void (await Promise.all(own.map((poller) => poller.pause()))),
      resume: () => own.forEach((poller) => poller.resume()),
    });
  });

  const timed = schedules.map(({ queue, input }) => ({ queue: new Queue(moto, queue), input }));
  const fireSchedules = async () => void (await Promise.all(timed.map(({ queue, input }) => queue.send(input))));
  const batches = () => pollers.reduce((sum, poller) => sum + poller.batches, 0);

  async function checkIdle(timers: boolean): Promise<void> {
    for (const { queue } of pollers.filter(({ isPaused }) => !isPaused)) {
      const depth = await queue.depth();
      const busy = depth.visible + depth.inFlight + (timers ? depth.delayed : 0) > 0;
      if (busy) throw new Error(`${queue.name} holds ${JSON.stringify(depth)}`);
    }
  }

  return {
    functions: lambdas,
    fireSchedules,

    /** By part of its logical ID, in any case: `evaluate`, `remediate`. */
    lambda(name: string): RunningFunction {
      const [found, ...others] = lambdas.filter(({ spec }) => spec.logicalId.toLowerCase().includes(name));
      if (found && others.length === 0) return found;
      throw new Error(`"${name}" is not exactly one of ${lambdas.map(({ spec }) => spec.logicalId).join(', ')}`);
    },

    /** Waits until no running function has a message to work on. With `timers`, delayed messages count too. */
    async idle({ timers = false } = {}): Promise<void> {
      // Twice, since a message can pass from a queue not yet looked at to one that was.
      await eventually('the queues are idle', async () => {
        const before = batches();
        await checkIdle(timers);
        await checkIdle(timers);
        return batches() === before;
      });
    },

    start(scheduleEveryMs?: number): void {
      for (const lambda of lambdas) lambda.resume();
      const clock = scheduleEveryMs && setInterval(() => fireSchedules().catch(() => undefined), scheduleEveryMs);
      workspace.onClose(() => {
        clearInterval(clock);
        // Not awaited: the polls end when moto does.
        for (const lambda of lambdas) void lambda.pause();
      });
    },
  };
}
