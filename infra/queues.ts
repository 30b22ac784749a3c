import { Queue, type CfnQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';

export interface NamedQueue {
  /** Such as `hints`, for that queue and for its dead letters alike. */
  name: string;
  queue: Queue;
}

export interface Queues {
  live: NamedQueue[];
  dead: NamedQueue[];
}

function named(queue: Queue): NamedQueue {
  const [, name = ''] = ((queue.node.defaultChild as CfnQueue).queueName ?? '').split('_');
  return { name, queue };
}

/** Found rather than listed, so that no feature can add a queue that nobody watches. */
export function queuesIn(scope: Construct): Queues {
  const queues = scope.node.findAll().filter((part) => part instanceof Queue);
  return {
    live: queues.filter(({ deadLetterQueue }) => deadLetterQueue).map(named),
    dead: queues.filter(({ deadLetterQueue }) => !deadLetterQueue).map(named),
  };
}
