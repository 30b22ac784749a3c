// Loaded into each worker: adds what the process has used to its log, after every invocation.
import process from 'node:process';

const send = process.send.bind(process);
process.send = (answer) => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const usage = { message: 'usage', pid: process.pid, peakKib: maxRSS, cpuMs: (userCPUTime + systemCPUTime) / 1000 };
  return process.stdout.write(`${JSON.stringify(usage)}\n`, () => send(answer));
};
