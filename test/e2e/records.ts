import { DynamoTable } from '../../lib/aws/dynamo-table.ts';
import { names } from '../../lib/config/names.ts';
import { findingFormat, findingKey } from '../../lib/pipeline/finding-record.ts';
import { Attempts } from '../../lib/remedies/path/attempts.ts';
import { Collection } from '../../lib/store/collection.ts';
import { eventually, type Lab } from '../lab/index.ts';

/** Long enough for Kubernetes to collect the pods of a deleted Node. */
const PATIENCE = { timeoutMs: 150_000 };

/** What a lab's pipeline has stored and announced. */
export function recordsOf(lab: Lab) {
  const table = new DynamoTable(names.table(lab.settings.cluster), lab.moto.clientConfig);
  const finding = (id: string) => new Collection(table, findingFormat).get(findingKey(id));
  const eventsAbout = async (id: string) => (await lab.events()).filter(({ detail }) => detail.finding?.id === id);

  return {
    table,
    finding,
    eventsAbout,
    attempts: (id: string) => new Attempts(table).of(id),

    /** Waits for an attempt in this state, of this remedy if one is named. */
    attemptThatIs: (state: string, id: string, remedy?: string) =>
      eventually(
        `an attempt on ${id} is ${state}`,
        async () => {
          const all = await new Attempts(table).of(id);
          const found = all.findLast((each) => each.state === state && (!remedy || each.remedies.includes(remedy)));
          if (found) return found;
          const others = all.map(
            (each) => `${each.remedies} ${each.state} ${each.result ?? JSON.stringify(each.refusals)}`,
          );
          throw new Error(`attempts: ${others.join('; ')}; stored: ${JSON.stringify(await finding(id))}`);
        },
        PATIENCE,
      ),

    /** Waits for an event about a finding, and returns its detail. */
    announced: (id: string, type: string) =>
      eventually(
        `"${type}" is announced for ${id}`,
        async () => {
          const events = await eventsAbout(id);
          const event = events.find((each) => each['detail-type'] === type);
          if (event) return event.detail;
          const seen = events.map((each) => each['detail-type']).join(', ');
          throw new Error(`announced: ${seen || 'nothing'}; stored: ${JSON.stringify(await finding(id))}`);
        },
        PATIENCE,
      ),
  };
}
