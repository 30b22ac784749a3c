import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Everynode } from '../../infra/everynode.ts';
import { SlackReceiver, type SlackReceiverSettings } from '../../infra/slack-receiver.ts';
import { resolved } from '../lab/aws/intrinsics.ts';
import { resourcesOf, type Template } from '../lab/aws/template.ts';
import { ROOT } from '../support/run.ts';
import type { Kind } from './kinds.ts';

// The CDK's own checks of a template take seconds to load. `test:release` runs them.
process.env.CDK_VALIDATION = 'false';

const cdkJson = JSON.parse(readFileSync(join(ROOT, 'cdk.json'), 'utf8'));

const NO_BUNDLING = { 'aws:cdk:bundling-stacks': [], 'aws:cdk:disable-asset-staging': true };

/** The context of our own app, without the functions' code. */
export const UNBUNDLED = { ...cdkJson.context, ...NO_BUNDLING };

export const synthesize = (...clusters: Kind[]) => synthesizeWith(cdkJson.context, ...clusters);

export const synthesizeWith = (flags: object, ...clusters: Kind[]) =>
  synthesizeStack(flags, (stack) => {
    for (const [index, fields] of clusters.entries()) {
      new Everynode(stack, `Everynode${index || ''}`, { settings: { version: 1, cluster: 'prod', ...fields } });
    }
  });

export const synthesizeReceiver = (settings: SlackReceiverSettings) =>
  synthesizeStack(cdkJson.context, (stack) => new SlackReceiver(stack, 'Receiver', { settings }));

/** Synthesizes in this process, without the functions' code, which is what takes the time. */
function synthesizeStack(flags: object, fill: (stack: Stack) => unknown): { stack: Stack; template: Template } {
  const outdir = mkdtempSync(join(tmpdir(), 'everynode-synth-'));
  const context = { ...flags, ...NO_BUNDLING };
  try {
    const app = new App({ outdir, context, stackTraces: false, treeMetadata: false });
    const stack = new Stack(app, 'Test');
    fill(stack);
    return { stack, template: app.synth().getStackArtifact(stack.artifactId).template };
  } finally {
    rmSync(outdir, { recursive: true });
  }
}

const templates = new Map<Kind, Template>();

export function templateOf(kind: Kind): Template {
  if (!templates.has(kind)) templates.set(kind, synthesize(kind).template);
  return templates.get(kind)!;
}

/** Of each resource of a type, with references resolved. */
export const propertiesOf = (template: Template, type: string) =>
  resourcesOf(template, type).map(([, properties = {}]) => resolved(properties, template));
