import { useLocation, useSearchParams } from 'react-router';
import { withQuery, type Query } from '../api/client.js';

export const runLink = (runId: string, query: Query = {}) =>
  withQuery(`/runs/${encodeURIComponent(runId)}`, query);
export const flowLink = (name: string) => `/flows/${encodeURIComponent(name)}`;

/** The router's own parameters turn a name that holds the text `%2F` into another. */
export function useLastSegment(before = 0): string {
  const segment =
    useLocation()
      .pathname.split('/')
      .filter(Boolean)
      .at(-1 - before) ?? '';
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** A page keeps what it shows in its address, so that any view can be shared. */
export function useView() {
  const [params] = useSearchParams();
  const { pathname } = useLocation();
  const view: Readonly<Record<string, string | undefined>> = Object.fromEntries(params);
  const linkTo = (changes: Query) => withQuery(pathname, { ...view, ...changes });
  return { view, linkTo };
}
