export * from '../../libs/analysis/src/index.js';
export * from '../../libs/runtime/src/index.js';
