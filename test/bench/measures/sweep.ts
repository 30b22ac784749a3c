import { serveFleet } from '../rig/fleet-server.ts';
import { GeneratedFleet, LARGEST } from '../rig/fleet.ts';
import { atLambdasShare, startStack, usageOf } from '../rig/stack.ts';
import { seconds, type Measure } from '../rig/timing.ts';

const SWEEPS = 3;

export const sweep: Measure = async (workspace) => {
  const { credentials } = await serveFleet(workspace, new GeneratedFleet(LARGEST));
  const stack = await startStack(workspace, credentials);
  const { lambda, durations, failures } = stack.consumer('hints');
  // Several in one worker, since a warm function starts with the garbage of the sweep before.
  for (let count = 0; count < SWEEPS; count++) {
    stack.fireSchedules();
    await stack.drain();
  }
  const finished = lambda.logs.filter(({ message, pods }) => message === 'sweep finished' && pods === 150_000);
  if (finished.length !== SWEEPS) throw new Error(`not every sweep finished: ${failures}`);

  const { memoryMb, timeoutMs } = lambda.spec;
  const { peakKib, cpuMsEach } = usageOf(lambda);
  const [wallMs, atLambdasShareMs] = [Math.max(...durations), atLambdasShare(Math.max(...cpuMsEach), lambda)];
  return [
    {
      measure: 'Sweep of 5,000 nodes and 150,000 pods: memory',
      result: `${Math.round(peakKib / 1024)} of ${memoryMb} MiB`,
      target: 'half',
      met: peakKib / 1024 <= memoryMb / 2,
    },
    {
      measure: 'The same: time',
      result: `${seconds(wallMs)}, or ${seconds(atLambdasShareMs)} at Lambda's share of a core, of ${seconds(timeoutMs)}`,
      target: 'half',
      met: Math.max(wallMs, atLambdasShareMs) <= timeoutMs / 2,
    },
  ];
};
