import { useMemo, useState } from 'react';

/** Beyond this, colouring and laying out a value would hold the page up. */
const PREVIEW_LENGTH = 10_000;
const TOKEN = /("(?:[^"\\]|\\.)*"?:?|-?\d[\d.e+-]*|true|false|null)/;

const classOf = (token: string) =>
  token.endsWith('":') ? 'json-key' : token.startsWith('"') ? 'json-text' : 'json-literal';

export function Json({ value }: { value: unknown }) {
  const [whole, setWhole] = useState(false);
  const text = useMemo(() => JSON.stringify(value ?? null, null, 2), [value]);
  const coloured = () =>
    text
      .slice(0, PREVIEW_LENGTH)
      .split(TOKEN)
      .map((part, index) =>
        index % 2 === 0 ? (
          part
        ) : (
          <span key={index} className={classOf(part)}>
            {part}
          </span>
        ),
      );
  return (
    <>
      <pre className="json">{whole ? text : coloured()}</pre>
      {!whole && text.length > PREVIEW_LENGTH && (
        <button className="button small" onClick={() => setWhole(true)}>
          Show all {text.length.toLocaleString('en')} characters
        </button>
      )}
    </>
  );
}

export const Value = ({ label, value }: { label: string; value: unknown }) => (
  <section aria-label={label} className="value">
    <h3>{label}</h3>
    {value === null ? <p className="muted">None</p> : <Json value={value} />}
  </section>
);
