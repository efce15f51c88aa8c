export * from '../../libs/contest/src/index.js';
export { ContestModule } from './contest.module.js';
export type { ContestAsyncOptions, ContestOptions, ContestOptionsFactory } from './options.js';
