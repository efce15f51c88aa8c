import { useId, useState } from 'react';
import { apiUrl, post } from '../api/client.js';
import { useCompiledTree } from '../api/flow-tree.js';
import type { RunDetail } from '../api/types.js';
import { useIdempotencyKey } from '../api/use-idempotency-key.js';
import { Confirm } from '../ui/confirm.js';
import { MASKED, parseObject } from '../ui/parse-json.js';

export function SignalDialog(props: { run: RunDetail; onSent: () => void; onClose: () => void }) {
  const { runId, waitingFor } = props.run;
  const { root, subFlows } = useCompiledTree(props.run);
  const steps = [root, ...subFlows.values()].flatMap(({ nodes }) => nodes);
  const known = new Set(steps.flatMap((step) => (step.kind === 'waitFor' ? step.signal : [])));
  const wait = waitingFor.find(({ signal }) => signal !== undefined);
  const [name, setName] = useState(wait?.signal ?? [...known][0] ?? '');
  const keyIsSecret = wait?.key?.includes(MASKED) ?? false;
  const [key, setKey] = useState(keyIsSecret ? '' : (wait?.key ?? ''));
  const [payload, setPayload] = useState('{}');
  const keyFor = useIdempotencyKey();
  const listId = useId();

  const send = async () => {
    parseObject('The payload', payload);
    const url = apiUrl(['runs', runId, 'signals', name], { key });
    await post(url, payload, keyFor(url + payload)).finally(props.onSent);
  };
  return (
    <Confirm title="Send a signal?" label="Send signal" action={send} onClose={props.onClose}>
      <p className="muted">
        <code>{runId}</code> keeps it until a step waits for its name and key. It cannot be taken
        back.
      </p>
      <label className="field">
        <span>Signal</span>
        <input
          required
          list={listId}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
      </label>
      <datalist id={listId}>
        {[...known].map((signal) => (
          <option key={signal} value={signal} />
        ))}
      </datalist>
      <label className="field">
        <span>
          Key{' '}
          <small>{keyIsSecret ? 'a secret, so it is not filled in' : 'if the step has one'}</small>
        </span>
        <input autoComplete="off" value={key} onChange={({ target }) => setKey(target.value)} />
      </label>
      <label className="field">
        <span>
          Payload <small>JSON</small>
        </span>
        <textarea
          rows={5}
          spellCheck={false}
          value={payload}
          onChange={({ target }) => setPayload(target.value)}
        />
      </label>
    </Confirm>
  );
}
