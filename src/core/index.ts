export * from '../../libs/core/src/index.js';
export * from '../../libs/platform/src/index.js';
