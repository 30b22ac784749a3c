import { DynamoTable } from '../../lib/aws/dynamo-table.ts';
import { names } from '../../lib/base/names.ts';
import { findingFormat, findingKey } from '../../lib/findings/record.ts';
import { memoryFormat } from '../../lib/pipeline/memory.ts';
import { Attempts } from '../../lib/remedies/engine/attempts.ts';
import { Collection } from '../../lib/store/collection.ts';
import { eventually, type Lab } from '../lab/index.ts';

/** Long enough for Kubernetes to collect the pods of a deleted Node. */
const PATIENCE = { timeoutMs: 150_000 };

/** What a lab's pipeline has stored and announced. */
export function recordsOf(lab: Lab) {
  const table = new DynamoTable(names.table(lab.settings.cluster), lab.moto.clientConfig);
  const finding = (id: string) => new Collection(table, findingFormat).get(findingKey(id));
  const eventsAbout = async (id: string) => (await lab.events()).filter(({ detail }) => detail.finding?.id === id);

  const attempts = (id: string) => new Attempts(table).of(id);

  /** A wait that fails says what the table holds. It is read only then, since every read slows moto for all tests. */
  const waitOn = <Answer>(id: string, description: string, probe: () => Promise<Answer>) =>
    eventually(description, probe, PATIENCE).catch(async (error) => {
      const all = (await attempts(id)).map((a) => `${a.remedies} ${a.state} ${a.result ?? JSON.stringify(a.refusals)}`);
      error.message += `\nattempts: ${all.join('; ')}\nstored: ${JSON.stringify(await finding(id))}`;
      throw error;
    });

  return {
    table,
    finding,
    findings: () => new Collection(table, findingFormat).list(),
    memory: (daemonSet: string) => new Collection(table, memoryFormat).get(daemonSet),
    eventsAbout,
    attempts,

    /** Waits for an attempt in this state, of this remedy if one is named. */
    attemptThatIs: (state: string, id: string, remedy?: string) =>
      waitOn(id, `an attempt on ${id} is ${state}`, async () => {
        const isIt = (attempt) => attempt?.state === state && (!remedy || attempt.remedies.includes(remedy));
        return (
          (await eventsAbout(id)).some(({ detail }) => isIt(detail.attempt)) && (await attempts(id)).findLast(isIt)
        );
      }),

    /** Waits for an event about a finding, and returns its detail. */
    announced: (id: string, type: string) =>
      waitOn(id, `"${type}" is announced for ${id}`, async () => {
        return (await eventsAbout(id)).find((event) => event['detail-type'] === type)?.detail;
      }),
  };
}
