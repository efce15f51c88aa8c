// What the Nest module uses. No entry point exports this file.
export { ContestHost } from './host.js';
export { loadContests, type LoadedContests } from './load.js';
export type { Models } from './models.js';
export { CONTEST_CONTRACT, runAsStep } from './step.js';
export { CONTEST_MODULE } from './verify.js';
