export type * from './view-types.js';
