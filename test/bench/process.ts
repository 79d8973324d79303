/** What Linux says about a server's process. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const ofThreads = (pid: number, file: string) =>
  readdirSync(`/proc/${pid}/task`).flatMap((task) => {
    try {
      return [readFileSync(`/proc/${pid}/task/${task}/${file}`, 'utf8')];
    } catch {
      // The thread ended in between.
      return [];
    }
  });

/** User and system time of all its threads. */
export const cpuSeconds = (pid: number) =>
  ofThreads(pid, 'schedstat').reduce((sum, text) => sum + Number.parseInt(text, 10), 0) / 1e9;

const status = (pid: number, name: string) =>
  Number(new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

export const residentMib = (pid: number) => status(pid, 'VmRSS');

/** Since the last `resetPeak`. */
export const peakMib = (pid: number) => status(pid, 'VmHWM');

export const resetPeak = (pid: number) => writeFileSync(`/proc/${pid}/clear_refs`, '5');

export const workerdChildren = () =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .filter((pid) => {
      try {
        return new RegExp(`^\\d+ \\(workerd\\) [^Z] ${process.pid} `).test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
      } catch {
        return false;
      }
    })
    .map(Number);
