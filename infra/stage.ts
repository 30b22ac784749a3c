import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AssetHashType, DockerImage, Duration, RemovalPolicy } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, Function, RecursiveLoop, Runtime } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource, type SqsEventSourceProps } from 'aws-cdk-lib/aws-lambda-event-sources';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { names, type QueueName } from '../lib/config/names.ts';
import type { SettingsInput } from '../lib/config/settings.ts';
import { bundle, type Program } from './bundle.ts';

export interface StageProps {
  settings: SettingsInput;
  program: Program;
  queue: QueueName;
  timeLimitMs: number;
  memoryMegabytes: number;
  polling: Pick<SqsEventSourceProps, 'batchSize' | 'maxBatchingWindow' | 'maxConcurrency'>;
}

const RECEIVES_BEFORE_DEAD = 5;

function codeOf(program: Program, settings: SettingsInput): Code {
  const tryBundle = (folder: string) => {
    bundle(program, folder);
    writeFileSync(join(folder, 'settings.json'), JSON.stringify(settings));
    return true;
  };
  return Code.fromAsset(import.meta.dirname, {
    assetHashType: AssetHashType.OUTPUT,
    // CDK insists on an image that it will never start, and reuses the output of any asset with equal options.
    bundling: {
      image: DockerImage.fromRegistry('unused'),
      environment: { program, settings: JSON.stringify(settings) },
      local: { tryBundle },
    },
  });
}

/** A queue, its dead-letter queue, and the function that consumes it. */
export class Stage extends Construct {
  readonly queue: Queue;
  readonly deadLetters: Queue;
  readonly function: Function;

  constructor(scope: Construct, id: string, props: StageProps) {
    super(scope, id);
    const { settings, program, queue, timeLimitMs } = props;
    const protection = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };

    this.deadLetters = new Queue(this, 'DeadLetters', {
      ...protection,
      queueName: names.deadLetterQueue(settings.cluster, queue),
      retentionPeriod: Duration.days(14),
    });
    this.queue = new Queue(this, 'Queue', {
      ...protection,
      queueName: names.queue(settings.cluster, queue),
      // AWS advises six times the limit, to outlast throttling. Capping the pollers avoids that, and retries sooner.
      visibilityTimeout: Duration.millis(2 * timeLimitMs),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: RECEIVES_BEFORE_DEAD },
    });

    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.function = new Function(this, 'Function', {
      description: `everynode ${program} for the cluster ${settings.cluster}`,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: codeOf(program, settings),
      handler: 'index.handler',
      // The default role may write to every log group of the account.
      role: new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') }),
      logGroup,
      timeout: Duration.millis(timeLimitMs),
      memorySize: props.memoryMegabytes,
      environment: { POWERTOOLS_SERVICE_NAME: program },
      // Delayed messages are our timers, and Lambda would take a chain of them for a runaway loop after 16 hops.
      recursiveLoop: RecursiveLoop.ALLOW,
    });
    logGroup.grantWrite(this.function);
    this.function.addEventSource(new SqsEventSource(this.queue, { ...props.polling, reportBatchItemFailures: true }));
  }

  allow(actions: string[], resources: string[], conditions?: Record<string, unknown>): void {
    this.function.addToRolePolicy(new PolicyStatement({ actions, resources, conditions }));
  }
}
