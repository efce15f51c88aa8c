import type { ReactNode } from 'react';
import { hasEnded, useReadOnly } from '../api/queries.js';
import type { RunDetail, RunWait } from '../api/types.js';
import { count } from '../ui/format.js';
import { STATUS_STYLES, type State } from '../ui/status.js';
import { Time } from '../ui/time.js';

const MAX_LISTED = 5;

function Banner({
  state,
  title,
  children,
}: {
  state: State;
  title: ReactNode;
  children?: ReactNode;
}) {
  const { tone, Icon } = STATUS_STYLES[state];
  return (
    <section className={`banner ${tone}`}>
      <Icon />
      <div>
        <h2>{title}</h2>
        {children}
      </div>
    </section>
  );
}

const FirstLines = ({ lines }: { lines: ReactNode[] }) => (
  <>
    {lines.slice(0, MAX_LISTED).map((line, index) => (
      <p key={index}>{line}</p>
    ))}
    {lines.length > MAX_LISTED && <p className="muted">And more.</p>}
  </>
);

const describeWait = ({ path, signal, key, until }: RunWait) => (
  <>
    <code>{path}</code> waits
    {signal !== undefined && ` for the signal “${signal}”`}
    {key !== undefined && ` with the key “${key}”`}
    {until !== undefined && (
      <>
        {signal !== undefined && ', at the latest'} until <Time at={until} />
      </>
    )}
    .
  </>
);

function describeRecovery(
  { steps, can, status, compensationErrors }: RunDetail,
  mayAct: boolean,
): string {
  if (can.retry) return 'It can be retried from where it stopped.';
  const undone = steps.some(({ state }) => state === 'undone');
  const undoNote =
    undone && compensationErrors.length === 0 ? 'Its calls with a compensation were undone. ' : '';
  // A read-only server allows nothing, which says nothing about this run.
  return status === 'failed' && mayAct ? `${undoNote}It cannot be retried.` : undoNote;
}

/** Explains the run's status: its error, what it waits for, or why it is parked. */
export function StatusBanners({ run }: { run: RunDetail }) {
  const { status, error, reason, waitingFor, compensationErrors } = run;
  const mayAct = useReadOnly() === false;
  const location = error?.path && (
    <>
      {' '}
      at <code>{error.path}</code>
    </>
  );
  return (
    <>
      {(status === 'failed' || status === 'cancelled') && (
        <Banner
          state={status}
          title={
            <>
              {STATUS_STYLES[status].label}
              {location}
            </>
          }
        >
          <p className="message">{error?.message ?? reason}</p>
          <p className="muted">
            {error?.code && <code className="tag">{error.code}</code>}{' '}
            {describeRecovery(run, mayAct)}
          </p>
        </Banner>
      )}
      {compensationErrors.length > 0 && (
        <Banner
          state="undoFailed"
          title={`${count(compensationErrors.length, 'call')} could not be undone`}
        >
          <FirstLines
            lines={compensationErrors.map(({ path, message }) => (
              <>
                <code>{path}</code>: {message}
              </>
            ))}
          />
        </Banner>
      )}
      {status === 'parked' && (
        <Banner state="parked" title="Parked: it has not failed, but it cannot go on">
          <p className="message">{reason}</p>
        </Banner>
      )}
      {run.cancelRequested && !hasEnded(run) && (
        <Banner state="cancelled" title="Being cancelled">
          <p>No further step starts. Calls under way settle, and then the run is undone.</p>
        </Banner>
      )}
      {status === 'waiting' && (
        <Banner state="waiting" title="Waiting">
          <FirstLines lines={waitingFor.map(describeWait)} />
        </Banner>
      )}
      {status === 'queued' && <Banner state="queued" title="Queued until a worker takes it" />}
    </>
  );
}
