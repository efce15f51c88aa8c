import { Link } from 'react-router';
import { withQuery } from '../api/client.js';
import type { FlowDetail } from '../api/types.js';
import { count, formatDuration, formatShare } from '../ui/format.js';
import { Card } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { RUN_STATUSES, Status } from '../ui/status.js';

export function Statistics({ flow }: { flow: FlowDetail }) {
  const { runs, byStatus, steps } = flow.statistics;
  if (runs === 0) {
    return (
      <Card title="Statistics">
        <Empty title="No runs yet">
          Counts and latencies appear once this flow has stored runs.
        </Empty>
      </Card>
    );
  }
  return (
    <Card
      title="Statistics"
      tools={<span className="muted">Over the latest {count(runs, 'run')}</span>}
    >
      <div className="row padded">
        {RUN_STATUSES.filter((status) => byStatus[status]).map((status) => (
          <Link
            key={status}
            className="figure"
            to={withQuery('/runs', { flow: flow.name, status })}
          >
            <strong>{byStatus[status]}</strong>
            <Status state={status} />
          </Link>
        ))}
      </div>
      <div className="scrolls">
        <table>
          <thead>
            <tr>
              <th>Step</th>
              <th className="number">Attempts</th>
              <th className="number">Failed</th>
              <th className="number">Median</th>
              <th className="number">p95</th>
            </tr>
          </thead>
          <tbody>
            {steps.map(({ step, attempts, failures, medianMillis, p95Millis }) => (
              <tr key={step}>
                <td>{step}</td>
                <td className="number">{attempts.toLocaleString('en')}</td>
                <td
                  className={failures > 0 ? 'number toned bad' : 'number muted'}
                  title={count(failures, 'failure')}
                >
                  {formatShare(failures, attempts)}
                </td>
                <td className="number">{formatDuration(medianMillis)}</td>
                <td className="number">{formatDuration(p95Millis)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
