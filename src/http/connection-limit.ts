import { readFileSync } from 'node:fs';

/** For the store, the servers' pipes and the like. */
const RESERVED_FILES = 128;
const MIN_CONNECTIONS = 16;

/** Lowers `limits.connections` until each one has two descriptors: its own, and one for its call's server. */
export function findConnectionLimit(configured: number): number {
  const fitting = Math.floor((readOpenFileLimit() - RESERVED_FILES) / 2);
  return Math.min(configured, Math.max(fitting, MIN_CONNECTIONS));
}

function readOpenFileLimit(): number {
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1] ?? Infinity);
  } catch {
    // Node's report has the figure on other systems, but takes longer to make.
    const { userLimits } = process.report.getReport() as { userLimits?: { open_files?: { soft: unknown } } };
    return Number(userLimits?.open_files?.soft) || Infinity;
  }
}
