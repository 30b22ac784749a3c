import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request, type IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { ACCOUNT, addressOf, type Moto, prepareMoto, REGION } from '../aws/moto.ts';
import type { Template } from '../aws/template.ts';
import { freePort, LOOPBACK } from '../ports.ts';
import type { Workspace } from '../workspace.ts';
import { prepareServer } from './server.ts';

const TABLE = 'AWS::DynamoDB::Table';
// LocalStack's Lambda needs Docker, and its DynamoDB is a download under a licence of its own.
const isWithheld = (type: string) => type === TABLE || type.startsWith('AWS::Lambda::');

/** One address for both emulators, so that no client needs to know that there are two. */
async function listen(workspace: Workspace, port: number, upstreamOf: (incoming: IncomingMessage) => number) {
  const server = createServer((incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const onward = request({ host: LOOPBACK, port: upstreamOf(incoming), method, path, headers, agent: false });
    onward.on('response', (answer) => {
      // A function that was stopped has hung up, and `pipeline` throws at a stream that is closed already.
      if (outgoing.destroyed) answer.destroy();
      else pipeline(answer, outgoing.writeHead(answer.statusCode!, answer.headers), () => undefined);
    });
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  workspace.onClose(() => server.close().closeAllConnections());
  await once(server.listen(port, LOOPBACK), 'listening');
}

/** The template less these resources, with a made-up value wherever another refers to one. */
function without(template: Template, ids: string[]): Template {
  const Resources = Object.fromEntries(Object.entries(template.Resources).filter(([id]) => !ids.includes(id)));
  return JSON.parse(JSON.stringify({ ...template, Resources }), (key, value) => {
    if (key === 'DependsOn') return [value].flat().filter((id) => !ids.includes(id));
    if (ids.includes(value?.Ref)) return value.Ref;
    const [id] = value?.['Fn::GetAtt'] ?? [];
    return ids.includes(id) ? `arn:aws:lab:${REGION}:${ACCOUNT}:${id}` : value;
  });
}

/** LocalStack in moto's place. moto keeps the table, and the lab's runner the functions. */
export async function prepareLocalStack(workspace: Workspace, source: string): Promise<Moto> {
  const [moto, port, serverPort] = await Promise.all([prepareMoto(workspace), freePort(), freePort()]);
  const server = prepareServer(workspace, serverPort, source);
  const motoPort = Number(new URL(moto.endpoint).port);
  await listen(workspace, port, ({ headers }) =>
    String(headers['x-amz-target']).startsWith('DynamoDB_') ? motoPort : serverPort,
  );

  async function withhold(file: string): Promise<void> {
    const template = JSON.parse(readFileSync(file, 'utf8')) as Template;
    const resources = Object.entries(template.Resources);
    const withheld = resources.filter(([, { Type }]) => isWithheld(Type)).map(([id]) => id);
    writeFileSync(file, JSON.stringify(without(template, withheld)));
    const tables = { Resources: Object.fromEntries(resources.filter(([, { Type }]) => Type === TABLE)) };
    await moto.start();
    await new CloudFormation(moto.clientConfig).createStack({
      StackName: 'tables',
      TemplateBody: JSON.stringify(tables),
    });
  }
  return Object.assign(server, addressOf(port), { withhold });
}
