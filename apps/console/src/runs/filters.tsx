import { useEffect, useState } from 'react';
import { Link, useNavigate } from 'react-router';
import type { Query } from '../api/client.js';
import { useFlows } from '../api/queries.js';
import { useUrlState } from '../shell/url.js';
import { STATUS_STYLES, RUN_STATUSES } from '../ui/status.js';

function toLocalInput(millis: string | undefined): string {
  const date = new Date(Number(millis));
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? '' : local.toISOString().slice(0, 16);
}

/** The URL holds epoch milliseconds, which mean the same to a colleague in another zone. */
function TimeFilter(props: { label: string; value?: string; onChange: (at?: number) => void }) {
  const [text, setText] = useState('');
  useEffect(() => setText(toLocalInput(props.value)), [props.value]);
  return (
    <label>
      {props.label}
      <input
        type="datetime-local"
        max="9999-12-31T23:59"
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          const at = new Date(target.value).getTime();
          // A year that is half typed is in the distant past.
          if (at >= 0) props.onChange(at);
          else if (!target.value && !target.validity.badInput) props.onChange();
        }}
      />
    </label>
  );
}

export function Filters() {
  const { params, linkTo } = useUrlState();
  const navigate = useNavigate();
  const change = (changes: Query) => void navigate(linkTo({ ...changes, cursor: null }));
  const chosen = params.status?.split(',').filter(Boolean) ?? [];
  const toggled = (status: string) =>
    chosen.includes(status) ? chosen.filter((other) => other !== status) : [...chosen, status];
  // A run outlives its flow, so the URL may name one that is no longer listed.
  const names = new Set(useFlows().data?.flows.map(({ name }) => name));
  if (params.flow) names.add(params.flow);

  return (
    <div className="filters">
      <div className="row" role="group" aria-label="Status">
        {RUN_STATUSES.map((status) => {
          const { label, tone, Icon } = STATUS_STYLES[status];
          return (
            <button
              key={status}
              className={`chip ${tone}`}
              aria-pressed={chosen.includes(status)}
              onClick={() => change({ status: toggled(status).join(',') })}
            >
              <Icon /> {label}
            </button>
          );
        })}
      </div>
      <div className="row">
        <select
          aria-label="Flow"
          value={params.flow ?? ''}
          onChange={({ target }) => change({ flow: target.value })}
        >
          <option value="">All flows</option>
          {[...names].map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <TimeFilter label="From" value={params.from} onChange={(from) => change({ from })} />
        <TimeFilter label="To" value={params.to} onChange={(to) => change({ to })} />
        {Object.keys(params).length > 0 && <Link to="/runs">Clear</Link>}
      </div>
    </div>
  );
}
