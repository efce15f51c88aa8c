import { existsSync, fstatSync, readdirSync, statSync, type BigIntStats } from 'node:fs';

/** Lists this process's descriptors. Windows has no such list, and needs none: it locks by handle. */
const DESCRIPTORS = process.platform === 'linux' ? '/proc/self/fd' : '/dev/fd';

export const isSameFile = (a: BigIntStats | undefined, b: BigIntStats | undefined): boolean =>
  a !== undefined && a.ino === b?.ino && a.dev === b.dev;

export const statPath = (path: string): BigIntStats | undefined =>
  statSync(path, { bigint: true, throwIfNoEntry: false });

/** Gives `undefined` for a descriptor that has been closed. */
export function statDescriptor(descriptor: number): BigIntStats | undefined {
  try {
    return fstatSync(descriptor, { bigint: true });
  } catch {
    return undefined;
  }
}

/** Those that this process has open on a file. It opens none, as closing it would drop all locks. */
export function descriptorsOf(path: string): number[] {
  const file = statPath(path);
  if (!file || !existsSync(DESCRIPTORS)) return [];
  return readdirSync(DESCRIPTORS)
    .map(Number)
    .filter((descriptor) => isSameFile(file, statDescriptor(descriptor)));
}
