import { useLocation, useSearchParams } from 'react-router';
import { withQuery, type Query } from '../api/client.js';

export const runLink = (runId: string, query: Query = {}) =>
  withQuery(`/runs/${encodeURIComponent(runId)}`, query);
export const flowLink = (name: string) => `/flows/${encodeURIComponent(name)}`;

/** In place of the router's `useParams`, which turns the text `%2F` in a name into `/`. */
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

/** A page keeps what it shows in its URL, so that any view can be shared. */
export function useUrlState() {
  const [search] = useSearchParams();
  const { pathname } = useLocation();
  const params: Readonly<Record<string, string | undefined>> = Object.fromEntries(search);
  const linkTo = (changes: Query) => withQuery(pathname, { ...params, ...changes });
  return { params, linkTo };
}
