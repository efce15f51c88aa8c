import { Activity, Play } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'react-router';
import { withQuery } from '../api/client.js';
import { useFlow, useReadOnly } from '../api/queries.js';
import type { FlowDetail } from '../api/types.js';
import { Diagram } from '../diagram/diagram.js';
import { useLastSegment } from '../shell/url.js';
import { Card, PageHeading } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Findings, Source } from './source.js';
import { StartDialog } from './start-dialog.js';
import { Statistics } from './statistics.js';

export const FlowPage = () => (
  <Loaded query={useFlow(useLastSegment())}>{(flow) => <Flow flow={flow} />}</Loaded>
);

function Flow({ flow }: { flow: FlowDetail }) {
  const [starting, setStarting] = useState(false);
  return (
    <>
      <PageHeading
        title={flow.name}
        above={<Link to="/flows">Flows</Link>}
        below={flow.description}
      >
        <Link className="button" to={withQuery('/runs', { flow: flow.name })}>
          <Activity /> See its runs
        </Link>
        {useReadOnly() === false && (
          <button className="button primary" onClick={() => setStarting(true)}>
            <Play /> Start a run
          </button>
        )}
      </PageHeading>
      {starting && <StartDialog flow={flow} onClose={() => setStarting(false)} />}
      <div className="columns">
        <Card title="Diagram">
          <Diagram tree={flow} />
        </Card>
        <div className="stack">
          <Statistics flow={flow} />
          <Findings diagnostics={flow.diagnostics} />
          <Source flow={flow} />
        </div>
      </div>
    </>
  );
}
