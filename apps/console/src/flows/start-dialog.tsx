import { useState, type ChangeEvent } from 'react';
import { useNavigate } from 'react-router';
import { apiUrl, post } from '../api/client.js';
import type { FlowDetail, StartedRun } from '../api/types.js';
import { useIdempotencyKey } from '../api/use-idempotency-key.js';
import { runLink } from '../shell/url.js';
import { Confirm } from '../ui/confirm.js';
import { parseObject } from '../ui/parse-json.js';
import { FormError } from '../ui/states.js';
import { fieldsOf, toDraft, toDrafts, toInput, type Drafts, type Field } from './input-fields.js';

const pretty = (value: unknown) => JSON.stringify(value, null, 2);

function FieldInput(props: { field: Field; draft: string; onChange: (draft: string) => void }) {
  const { field } = props;
  const { name, kind, required, description, choices } = field;
  const shared = {
    required,
    value: props.draft,
    onChange: ({
      target,
    }: ChangeEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) =>
      props.onChange(target.value),
  };
  const hints = [!required && 'optional', kind === 'json' && 'JSON', description];
  return (
    <label className="field">
      <span>
        {name} <small>{hints.filter(Boolean).join(' · ')}</small>
      </span>
      {kind === 'choice' ? (
        <select {...shared}>
          <option value="">{required ? 'Choose…' : 'Leave out'}</option>
          {choices.map((choice, index) => (
            <option key={index} value={toDraft(field, choice)}>
              {typeof choice === 'string' ? choice : JSON.stringify(choice)}
            </option>
          ))}
        </select>
      ) : kind === 'json' ? (
        <textarea {...shared} rows={6} spellCheck={false} />
      ) : (
        <input {...shared} type={kind} step="any" autoComplete="off" spellCheck={false} />
      )}
    </label>
  );
}

export function StartDialog({ flow, onClose }: { flow: FlowDetail; onClose: () => void }) {
  const navigate = useNavigate();
  const keyFor = useIdempotencyKey();
  const fields = fieldsOf(flow.definition);
  // Text while it is edited as JSON.
  const [input, setInput] = useState<Drafts | string>(() =>
    fields.length > 0
      ? new Map(fields.map((field) => [field.name, toDraft(field, field.initial)]))
      : pretty(Object.fromEntries(flow.neededInputs.map((name) => [name, null]))),
  );
  const [switchError, setSwitchError] = useState<unknown>();

  const switchEditor = () => {
    try {
      setInput(
        typeof input === 'string'
          ? toDrafts(fields, parseObject('The input', input))
          : pretty(toInput(fields, input)),
      );
      setSwitchError(undefined);
    } catch (error) {
      setSwitchError(error);
    }
  };
  const start = async () => {
    setSwitchError(undefined);
    const json = typeof input === 'string' ? input : JSON.stringify(toInput(fields, input));
    parseObject('The input', json);
    const { runId } = await post<StartedRun>(
      apiUrl(['flows', flow.name, 'runs']),
      json,
      keyFor(json),
    );
    await navigate(runLink(runId));
  };

  return (
    <Confirm title={`Start ${flow.name}`} label="Start run" action={start} onClose={onClose}>
      <p className="muted">This is a real run: its steps have their effects.</p>
      {typeof input === 'string' ? (
        <label className="field">
          <span>
            Input <small>JSON</small>
          </span>
          <textarea
            rows={12}
            spellCheck={false}
            value={input}
            onChange={({ target }) => setInput(target.value)}
          />
        </label>
      ) : (
        fields.map((field) => (
          <FieldInput
            key={field.name}
            field={field}
            draft={input.get(field.name) ?? ''}
            onChange={(draft) => setInput(new Map(input).set(field.name, draft))}
          />
        ))
      )}
      {fields.length > 0 && (
        <div>
          <button type="button" className="button small" onClick={switchEditor}>
            {typeof input === 'string' ? 'Edit as a form' : 'Edit as JSON'}
          </button>
        </div>
      )}
      <FormError error={switchError} />
    </Confirm>
  );
}
