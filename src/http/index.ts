export { FlowHttpModule } from './http.module.js';
export type { FlowHttpOptions } from './options.js';
