import { arch, availableParallelism, cpus, totalmem, type } from 'node:os';

export function describeMachine(servers: readonly string[]): string {
  return [
    `${availableParallelism()} cores of ${cpus()[0]?.model.trim() || 'an unnamed CPU'}`,
    `${Math.round(totalmem() / 2 ** 30)} GiB`,
    `${type()} ${arch()}`,
    `Node ${process.versions.node}`,
    ...servers,
  ].join(', ');
}
