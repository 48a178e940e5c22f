import { readFileSync } from 'node:fs';

/** A process's peak resident memory, and the CPU time of its main thread. Linux only. */
export function readUse(pid) {
  const peakKB = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
  const fields = readFileSync(`/proc/${pid}/task/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return { peakMB: Math.round(peakKB / 1024), cpuMs: (Number(fields[11]) + Number(fields[12])) * 10 };
}
