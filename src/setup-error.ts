import type { Diagnostic } from '../libs/core/src/index.js';

/** A mistake in the app's modules or providers, so it has no file and line. */
export function setupError(code: string, message: string, suggestion: string): Diagnostic {
  return { severity: 'error', code, message, suggestion };
}
