import { ArnFormat, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { EventBus, Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { Construct } from 'constructs';
import { names, type ClusterIdentity } from '../lib/config/names.ts';
import { parseSettings, type SettingsInput } from '../lib/config/settings.ts';
import { EVALUATE_TIME_LIMIT_MS } from '../lib/pipeline/evaluate.ts';
import { eventSources } from '../lib/pipeline/events.ts';
import { hint } from '../lib/pipeline/hints.ts';
import { REMEDIATE_TIME_LIMIT_MS } from '../lib/pipeline/remediate.ts';
import { Stage } from './stage.ts';

export interface EverynodeProps {
  settings: SettingsInput;
}

/** The pipeline for one cluster. */
export class Everynode extends Construct {
  readonly bus: EventBus;
  readonly #cluster: string;
  readonly #table: Table;

  constructor(scope: Construct, id: string, { settings }: EverynodeProps) {
    super(scope, id);
    const { cluster, pipeline } = parseSettings(settings);
    this.#cluster = cluster;

    this.bus = new EventBus(this, 'Bus', { eventBusName: names.bus(cluster) });
    this.#table = new Table(this, 'Table', {
      tableName: names.table(cluster),
      partitionKey: { name: 'pk', type: AttributeType.STRING },
      sortKey: { name: 'sk', type: AttributeType.STRING },
      timeToLiveAttribute: 'expires',
      billingMode: BillingMode.PAY_PER_REQUEST,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      // A table that stayed behind would keep its name, and the next deploy could not create it.
      removalPolicy: RemovalPolicy.DESTROY,
    });

    const evaluate = new Stage(this, 'Evaluate', {
      settings,
      program: 'evaluate',
      queue: 'hints',
      timeLimitMs: EVALUATE_TIME_LIMIT_MS,
      memoryMegabytes: 1024,
      // A larger batch needs a batching window, and any window can hold a lone message for 20 s.
      polling: { batchSize: 10, maxConcurrency: 4 },
    });
    const remediate = new Stage(this, 'Remediate', {
      settings,
      program: 'remediate',
      queue: 'jobs',
      timeLimitMs: REMEDIATE_TIME_LIMIT_MS,
      memoryMegabytes: 1024,
      polling: { batchSize: 5, maxConcurrency: 4 },
    });
    this.#admit(evaluate, 'evaluate', [evaluate, remediate]);
    this.#admit(remediate, 'remediate', [evaluate, remediate]);

    // EC2 cannot limit this action to particular instances.
    remediate.allow(['ec2:DescribeInstances'], ['*']);

    this.#route('Hints', [eventSources.forwarder], evaluate);
    const sweep = RuleTargetInput.fromObject(hint('evaluate', cluster, 'Sweep Due', {}));
    new Rule(this, 'Sweep', {
      schedule: Schedule.rate(Duration.millis(pipeline.sweepEvery)),
      targets: [new SqsQueue(evaluate.queue, { message: sweep, deadLetterQueue: evaluate.deadLetters })],
    });
  }

  #admit(stage: Stage, identity: ClusterIdentity, sendsTo: Stage[]): void {
    const secret = Stack.of(this).formatArn({
      service: 'secretsmanager',
      resource: 'secret',
      // Secrets Manager ends every ARN with six characters of its own choosing.
      resourceName: `${names.credentialsSecret(this.#cluster, identity)}-??????`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
    stage.allow(['secretsmanager:GetSecretValue'], [secret]);
    stage.allow(['dynamodb:GetItem', 'dynamodb:Query', 'dynamodb:PutItem'], [this.#table.tableArn]);
    stage.allow(
      ['sqs:GetQueueUrl', 'sqs:SendMessage'],
      sendsTo.map(({ queue }) => queue.queueArn),
    );
    stage.allow(['events:PutEvents'], [this.bus.eventBusArn], {
      StringEquals: { 'events:source': eventSources[identity] },
    });
  }

  #route(id: string, sources: string[], { queue, deadLetters }: Stage): void {
    // By name rather than by reference, which emulators resolve wrongly for a bus.
    const eventBus = EventBus.fromEventBusName(this, `${id}Bus`, names.bus(this.#cluster));
    const targets = [new SqsQueue(queue, { deadLetterQueue: deadLetters })];
    new Rule(this, id, { eventBus, eventPattern: { source: sources }, targets }).node.addDependency(this.bus);
  }
}
