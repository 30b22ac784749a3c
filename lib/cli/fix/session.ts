import { setTimeout as sleep } from 'node:timers/promises';
import { Approvals } from '../../remedies/path/approvals.ts';
import { Attempts, type Attempt } from '../../remedies/path/attempts.ts';
import { lookAgain } from '../../remedies/path/look.ts';
import type { Outcome, RemedyPorts, Ticket } from '../../remedies/path/ports.ts';
import { step } from '../../remedies/path/step.ts';

export interface Operator {
  agrees(question: string): Promise<boolean>;
  tell(attempt: Attempt): void;
}

export interface Result {
  id: string;
  fixed: boolean;
  because: string;
}

interface Task {
  ticket: Ticket;
  dueAt: number;
}

/** Does for one run what the jobs queue does for the pipeline: steps each finding when it is due, until all have ended. */
export class Session {
  readonly #ports: RemedyPorts;
  readonly #operator: Operator;
  readonly #told = new Map<string, number>();

  constructor(ports: RemedyPorts, operator: Operator) {
    this.#ports = ports;
    this.#operator = operator;
  }

  async run(tickets: readonly Ticket[]): Promise<Result[]> {
    const { now, settings } = this.#ports;
    const tasks: Task[] = tickets.map((ticket) => ({ ticket, dueAt: 0 }));
    const endings = new Map<string, Outcome>();

    for (let task = tasks.shift(); task; task = tasks.sort((a, b) => a.dueAt - b.dueAt).shift()) {
      await sleep(Math.max(0, task.dueAt - now()));
      const outcome = await step(task.ticket, this.#ports);
      await this.#tellNews(task.ticket);
      const dueAt = (await this.#askForApprovals()) ? 0 : this.#nextStepAt(outcome);
      if (dueAt === undefined) endings.set(task.ticket.id, outcome);
      else tasks.push({ ...task, dueAt });
    }

    const deadline = now() + settings.remedies.verifyWithin;
    const results: Result[] = [];
    for (const [id, outcome] of endings) results.push(await this.#resultOf(id, outcome, deadline));
    return results;
  }

  #nextStepAt({ kind, until }: Outcome): number | undefined {
    const { now, settings } = this.#ports;
    if (kind === 'moot' || kind === 'exhausted') return undefined;
    if (kind !== 'withheld') return until ?? now() + settings.remedies.verifyEvery;
    return until !== undefined && until - now() <= settings.remedies.verifyWithin ? until : undefined;
  }

  async #tellNews({ id }: Ticket): Promise<void> {
    for (const attempt of await new Attempts(this.#ports.table).of(id)) {
      if (this.#told.get(attempt.id) !== attempt.revision) this.#operator.tell(attempt);
      this.#told.set(attempt.id, attempt.revision);
    }
  }

  /** The answer is an approval like any other, so the cluster is read and every guard passed again after it. */
  async #askForApprovals(): Promise<boolean> {
    const { table, actor, now } = this.#ports;
    const approvals = new Approvals(table);
    const pending = (await approvals.open(now())).filter(({ state }) => state === 'pending');
    for (const { id, change, risk } of pending) {
      const agreed = await this.#operator.agrees(`Next: ${change}. ${risk} Go ahead?`);
      await approvals.decide(id, agreed ? 'approved' : 'denied', actor, now());
    }
    return pending.length > 0;
  }

  /** A fault that has given way to a pod which is still starting gets until the deadline. */
  async #resultOf(id: string, outcome: Outcome, deadline: number): Promise<Result> {
    for (;;) {
      const { fault, now } = await lookAgain(id, 'node', this.#ports);
      if (!fault) return { id, fixed: true, because: 'a fresh read shows no fault' };
      if (outcome.kind !== 'moot') return { id, fixed: false, because: outcome.because };
      if (now >= deadline)
        return { id, fixed: false, because: `it is now ${fault.rule}/${fault.cause}: ${fault.summary}` };
      await sleep(this.#ports.settings.remedies.verifyEvery);
    }
  }
}
