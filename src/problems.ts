import type { Diagnostic } from '../libs/core/src/index.js';

/** A fault in how the app is put together, which has no place in a flow file. */
export function problem(code: string, message: string, suggestion: string): Diagnostic {
  return { severity: 'error', code, message, suggestion };
}
