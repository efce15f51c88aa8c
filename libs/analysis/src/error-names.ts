/** What an error handler can read besides the context. */
export const ERROR_NAMES: readonly string[] = ['errorKind', 'errorMessage', 'errorCode'];
