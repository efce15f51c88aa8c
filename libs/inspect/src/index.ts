export type * from './shapes.js';
