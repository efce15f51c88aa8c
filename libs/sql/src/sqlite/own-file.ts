import type { BigIntStats } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { descriptorsOf, isSameFile, statPath } from './descriptors.js';
import type { SqliteDatabase } from './driver.js';
import { fileConflict, openInAnotherDriver } from './file-guard.js';
import { loadLibsql } from './load-libsql.js';

/** Files that were open before libsql was loaded. Only the first attempt to open one can tell. */
const openBeforeLibsql = new Set<string>();
/** The file of each connection that `leaveOpen` was given. */
const leftOpen = new Map<SqliteDatabase, BigIntStats | undefined>();

function countNativeLibraries(): number {
  const report = process.report as typeof process.report & { excludeNetwork?: boolean };
  const { excludeNetwork } = report;
  // The report would look up the host name of every socket's peer.
  report.excludeNetwork = true;
  try {
    return (report.getReport() as { sharedObjects: string[] }).sharedObjects.length;
  } finally {
    report.excludeNetwork = excludeNetwork ?? false;
  }
}

/**
 * Refuses, without touching it, a file that is known to be open through another driver. If libsql
 * is loaded already, the descriptors may be its own, which is safe; `FileGuard` then decides.
 */
export async function openFile(path: string): Promise<SqliteDatabase> {
  const isInUse = path !== ':memory:' && descriptorsOf(path).length > 0;
  if (isInUse && [...leftOpen.values()].some((file) => isSameFile(file, statPath(path)))) {
    throw fileConflict(path, 'has been used by two drivers, so the process must be restarted');
  }
  const librariesBefore = isInUse ? countNativeLibraries() : 0;
  const Database = await loadLibsql();
  if (!isInUse) openBeforeLibsql.delete(path);
  else if (countNativeLibraries() > librariesBefore) openBeforeLibsql.add(path);
  await mkdir(dirname(path), { recursive: true });
  if (openBeforeLibsql.has(path)) throw openInAnotherDriver(path);
  return new Database(path);
}

/** Keeps a connection from closing, which would delete the log that another driver writes to. */
export function leaveOpen(database: SqliteDatabase, file: BigIntStats | undefined): void {
  leftOpen.set(database, file);
}
