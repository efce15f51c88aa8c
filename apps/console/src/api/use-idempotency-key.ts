import { useState } from 'react';
import { randomKey } from './client.js';

/** Gives the same key for the same request, so that sending it again after a lost answer is safe. */
export function useIdempotencyKey(): (request: string) => string {
  const [keys] = useState(() => new Map<string, string>());
  return (request) => {
    if (!keys.has(request)) keys.set(request, randomKey());
    return keys.get(request)!;
  };
}
