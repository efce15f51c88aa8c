import { useQuery } from '@tanstack/react-query';
import { Link, Navigate } from 'react-router';
import { runLink } from '../shell/url.js';
import { PageHeading } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { findRuns, SCANNED_RUNS } from './find-runs.js';
import { RunTable } from './run-table.js';

export function SearchResults({ text }: { text: string }) {
  const query = useQuery({
    queryKey: ['runs', 'search', text],
    queryFn: ({ signal }) => findRuns(text, signal),
    refetchInterval: 10_000,
    gcTime: 0,
  });
  if (query.data?.[0]?.runId === text) return <Navigate to={runLink(text)} replace />;
  return (
    <>
      <PageHeading
        title={`Runs matching “${text}”`}
        above={<Link to="/runs">Runs</Link>}
        below={`A whole id is found at any age, and a part of one among the latest ${SCANNED_RUNS.toLocaleString('en')} runs.`}
      />
      <div className="card">
        <Loaded query={query}>
          {(runs) =>
            runs.length > 0 ? (
              <RunTable runs={runs} />
            ) : (
              <Empty title="No run has such an id">
                <Link to="/runs">Show all runs</Link>
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
