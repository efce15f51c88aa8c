import type { UseQueryResult } from '@tanstack/react-query';
import { Inbox, LoaderCircle, Lock, SearchX, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { ApiError, statusOf } from '../api/client.js';

const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

const ACCESS_ERRORS: Record<number, { title: string; Icon: typeof Lock; advice?: string }> = {
  401: {
    title: 'You are not signed in',
    Icon: Lock,
    advice: 'Sign in to the app, then try again.',
  },
  403: { title: 'You do not have access', Icon: Lock, advice: 'The app refused this request.' },
  404: { title: 'Not found', Icon: SearchX },
};

export const Empty = ({ title, children }: { title: string; children?: ReactNode }) => (
  <div className="state">
    <Inbox />
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);

export function LoadError({ error, retry }: { error: unknown; retry: () => unknown }) {
  const {
    title = 'This could not be loaded',
    Icon = TriangleAlert,
    advice,
  } = ACCESS_ERRORS[statusOf(error)] ?? {};
  return (
    <div className="state" role="alert">
      <Icon />
      <h2>{title}</h2>
      <p>{advice ?? messageOf(error)}</p>
      <button className="button" onClick={() => retry()}>
        Try again
      </button>
    </div>
  );
}

/** Why something that was sent was not accepted. */
export function FormError({ error }: { error: unknown }) {
  if (!error) return null;
  const problems = error instanceof ApiError ? (error.problem.problems ?? []) : [];
  const known = statusOf(error) === 401 ? ACCESS_ERRORS[401] : undefined;
  return (
    <div className="notice bad" role="alert">
      {problems.length > 0 ? 'This was not accepted:' : (known?.advice ?? messageOf(error))}
      {problems.map(({ path, message }, index) => (
        <div key={index}>
          {path && <code>{path}</code>} {message}
        </div>
      ))}
    </div>
  );
}

/** Data that could not be refreshed stays on the page, under a warning. */
export function Loaded<Data>(props: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const { data, error, refetch } = props.query;
  const isInaccessible = statusOf(error) in ACCESS_ERRORS;
  if (error && (data === undefined || isInaccessible))
    return <LoadError error={error} retry={refetch} />;
  if (data === undefined) {
    return (
      <div className="state loading" role="status">
        <LoaderCircle className="spin" />
        <p>Loading…</p>
      </div>
    );
  }
  return (
    <>
      {error && (
        <p className="notice warn" role="alert">
          This may be out of date. {messageOf(error)}
        </p>
      )}
      {props.children(data)}
    </>
  );
}
