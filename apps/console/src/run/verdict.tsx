import type { ReactNode } from 'react';
import { hasEnded, useReadOnly } from '../api/queries.js';
import type { RunDetail, RunWait } from '../api/types.js';
import { count } from '../ui/format.js';
import { LOOKS, type State } from '../ui/status.js';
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
  const { tone, Icon } = LOOKS[state];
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

const Some = ({ lines }: { lines: ReactNode[] }) => (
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

function outlook({ steps, can, status, compensationErrors }: RunDetail, mayAct: boolean): string {
  if (can.retry) return 'It can be retried from where it stopped.';
  const undone = steps.some(({ state }) => state === 'undone');
  const told =
    undone && compensationErrors.length === 0 ? 'Its calls with a compensation were undone. ' : '';
  // A read-only server allows nothing, which says nothing about this run.
  return status === 'failed' && mayAct ? `${told}It cannot be retried.` : told;
}

/** Why the run stands where it does. */
export function Verdict({ run }: { run: RunDetail }) {
  const { status, error, reason, waitingFor, compensationErrors } = run;
  const mayAct = useReadOnly() === false;
  const place = error?.path && (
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
              {LOOKS[status].label}
              {place}
            </>
          }
        >
          <p className="message">{error?.message ?? reason}</p>
          <p className="muted">
            {error?.code && <code className="tag">{error.code}</code>} {outlook(run, mayAct)}
          </p>
        </Banner>
      )}
      {compensationErrors.length > 0 && (
        <Banner
          state="undoFailed"
          title={`${count(compensationErrors.length, 'call')} could not be undone`}
        >
          <Some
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
          <Some lines={waitingFor.map(describeWait)} />
        </Banner>
      )}
      {status === 'queued' && <Banner state="queued" title="Queued until a worker takes it" />}
    </>
  );
}
