// A failure in the form that each transport sends to its client. None of their packages is imported,
// so that an app without them loads and bundles.
import { HttpStatus, type ArgumentsHost } from '@nestjs/common';

/** What a client may know of a failure, on any transport. Over HTTP it is the body. */
export interface ClientError {
  readonly statusCode: number;
  readonly code?: unknown;
  readonly message: string;
  readonly details?: unknown;
  readonly runId?: string;
}

/** graphql-js takes `extensions` from any error. Without a code, Apollo would call it internal. */
export function toGraphqlError({ message, ...rest }: ClientError): Error {
  const code = rest.code ?? HttpStatus[rest.statusCode] ?? `HTTP_${rest.statusCode}`;
  return Object.assign(new Error(message), { extensions: { ...rest, code } });
}

/** Nest's own errors are `{ status: 'error', message }` too. */
export const toMessageError = (error: ClientError): object => ({ status: 'error', ...error });

interface GrpcMetadata {
  set(key: string, value: Buffer): void;
}

interface GrpcCall {
  readonly metadata: GrpcMetadata;
  sendMetadata(metadata: GrpcMetadata): void;
}

/** The call is a handler's third argument, or its first with `@GrpcStreamCall`. */
export const grpcCallOf = (host: ArgumentsHost): GrpcCall | undefined =>
  host
    .getArgs<(Partial<GrpcCall> | null | undefined)[]>()
    .find((each): each is GrpcCall => typeof each?.sendMetadata === 'function');

const GRPC_FAILED_PRECONDITION = 9;
const GRPC_INTERNAL = 13;
const GRPC_STATUS = new Map([
  [400, 3], // INVALID_ARGUMENT
  [401, 16], // UNAUTHENTICATED
  [403, 7], // PERMISSION_DENIED
  [404, 5], // NOT_FOUND
  [409, 10], // ABORTED
  [429, 8], // RESOURCE_EXHAUSTED
  [501, 12], // UNIMPLEMENTED
  [503, 14], // UNAVAILABLE
  [504, 4], // DEADLINE_EXCEEDED
]);

// Both travel in trailers, of which clients commonly accept 8 KB. Encoding can triple the message,
// and adds a third to the JSON.
const MAX_GRPC_MESSAGE_BYTES = 1024;
const MAX_GRPC_JSON_BYTES = 3072;

export function toGrpcError({ message, ...rest }: ClientError, call: GrpcCall): object {
  const whole = Buffer.from(JSON.stringify(rest));
  const json =
    whole.length <= MAX_GRPC_JSON_BYTES
      ? whole
      : Buffer.from(JSON.stringify({ ...rest, details: undefined, detailsOmitted: true }));
  const metadata = new (call.metadata.constructor as new () => GrpcMetadata)();
  metadata.set('bareflow-error-bin', json);
  const fallback = rest.statusCode < 500 ? GRPC_FAILED_PRECONDITION : GRPC_INTERNAL;
  return {
    code: GRPC_STATUS.get(rest.statusCode) ?? fallback,
    // With `stream`, a character that the cut has split is left out.
    message: new TextDecoder().decode(Buffer.from(message).subarray(0, MAX_GRPC_MESSAGE_BYTES), {
      stream: true,
    }),
    metadata,
  };
}
