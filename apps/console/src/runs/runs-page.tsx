import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useRef } from 'react';
import { Link } from 'react-router';
import { apiUrl, get } from '../api/client.js';
import type { RunList } from '../api/types.js';
import { useUrlState } from '../shell/url.js';
import { count } from '../ui/format.js';
import { PageHeading } from '../ui/page.js';
import { Pager } from '../ui/pager.js';
import { Empty, Loaded } from '../ui/states.js';
import { Filters } from './filters.js';
import { RunTable } from './run-table.js';
import { SearchResults } from './search-results.js';

const REFRESH_MILLIS = 2000;

export function RunsPage() {
  const { q } = useUrlState().params;
  return q ? <SearchResults text={q} /> : <AllRuns />;
}

function AllRuns() {
  const { params, linkTo } = useUrlState();
  const { flow, status, from, to, cursor } = params;
  const url = apiUrl(['runs'], { flow, status, from, to, cursor });
  // The API pages forward only, so each page's predecessor is remembered.
  const cursorBefore = useRef(new Map<string | null, string | undefined>()).current;
  const query = useQuery({
    queryKey: ['runs', url],
    queryFn: async ({ signal }) => {
      const page = await get<RunList>(url, signal);
      cursorBefore.set(page.nextCursor, cursor);
      return page;
    },
    refetchInterval: REFRESH_MILLIS,
    placeholderData: keepPreviousData,
  });

  return (
    <>
      <PageHeading title="Runs" below="Newest first.">
        {query.isSuccess && <span className="live">Live</span>}
      </PageHeading>
      <Filters />
      <div className="card" aria-busy={query.isPlaceholderData}>
        <Loaded query={query}>
          {({ runs, nextCursor }) =>
            runs.length > 0 ? (
              <>
                <RunTable runs={runs} />
                <Pager
                  links={{
                    Newest: cursor ? linkTo({ cursor: null }) : null,
                    Newer:
                      cursor && cursorBefore.has(cursor)
                        ? linkTo({ cursor: cursorBefore.get(cursor) })
                        : null,
                    Older: nextCursor && linkTo({ cursor: nextCursor }),
                  }}
                >
                  {count(runs.length, 'run')}
                  {(cursor || nextCursor) && ' on this page'}
                </Pager>
              </>
            ) : flow || status || from || to || cursor ? (
              <Empty title="No run matches">
                <Link to="/runs">Show all runs</Link>
              </Empty>
            ) : (
              <Empty title="No runs yet">
                Durable runs appear here as they start. <Link to="/flows">See the flows</Link>
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
