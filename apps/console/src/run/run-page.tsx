import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { Link } from 'react-router';
import { apiUrl } from '../api/client.js';
import { hasEnded, runQuery } from '../api/queries.js';
import type { RunDetail } from '../api/types.js';
import { Diagram } from '../diagram/diagram.js';
import { flowLink, runLink, useLastSegment, useUrlState } from '../shell/url.js';
import { count } from '../ui/format.js';
import { Value } from '../ui/json.js';
import { Card, CopyLink, PageHeading } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Status } from '../ui/status.js';
import { RunDuration, Time } from '../ui/time.js';
import { Actions } from './actions.js';
import { PAGE_SIZE, Timeline } from './timeline.js';
import { useRunStream } from './use-run-stream.js';
import { StatusBanners } from './status-banners.js';

export function RunPage() {
  const runId = useLastSegment();
  const { after, step, failed } = useUrlState().params;
  const query = useQuery({
    ...runQuery(runId, { limit: PAGE_SIZE, after, step, failed }),
    placeholderData: keepPreviousData,
    // For a proxy that holds the stream back, and for an ended run that a colleague retries.
    refetchInterval: 10_000,
  });
  return <Loaded query={query}>{(run) => <Run run={run} />}</Loaded>;
}

function Run({ run }: { run: RunDetail }) {
  const { params, linkTo } = useUrlState();
  const live = useRunStream(run);
  const progress = {
    states: new Map(run.steps.map((state) => [state.step, state])),
    selected: params.step,
    linkTo: (step: string) =>
      linkTo({ step: step === params.step ? null : step, after: null, attempt: null }),
  };

  return (
    <>
      <PageHeading
        title={run.runId}
        above={<Link to="/runs">Runs</Link>}
        beside={
          <>
            <span role="status" aria-label="Run status">
              <Status state={run.status} />
            </span>
            {live && <span className="live">Live</span>}
          </>
        }
        below={
          <div className="facts">
            <span>
              Flow <Link to={flowLink(run.flowName)}>{run.flowName}</Link>
            </span>
            {run.parent && (
              <span>
                Child of <Link to={runLink(run.parent.runId)}>{run.parent.runId}</Link>
              </span>
            )}
            {run.generation !== undefined && <span>Continued {count(run.generation, 'time')}</span>}
            <span>
              Created <Time at={run.createdAt} />
            </span>
            {run.startedAt !== null && (
              <span>
                {hasEnded(run) ? 'Took' : 'Under way for'} <RunDuration run={run} />
              </span>
            )}
          </div>
        }
      >
        <CopyLink />
        <a className="button" href={apiUrl(['runs', run.runId, 'export'])} download>
          <Download /> Export
        </a>
        <Actions run={run} />
      </PageHeading>
      <StatusBanners run={run} />
      <div className="columns run-columns">
        <Card title="Flow">
          <Diagram tree={run} progress={progress} />
        </Card>
        <div className="stack">
          <Timeline run={run} />
          {run.children && (
            <Card title="Child runs">
              <ul className="padded">
                {run.children.map((child) => (
                  <li key={child}>
                    <Link to={runLink(child)}>{child}</Link>
                  </li>
                ))}
              </ul>
            </Card>
          )}
          <Card title="Data of the run">
            <div className="values padded">
              <Value label="Run input" value={run.input} />
              <Value label="Run output" value={run.output} />
              {Object.keys(run.attributes).length > 0 && (
                <Value label="Attributes" value={run.attributes} />
              )}
            </div>
          </Card>
        </div>
      </div>
    </>
  );
}
