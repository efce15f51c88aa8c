import { CircleCheck } from 'lucide-react';
import type { Diagnostic, FlowDetail } from '../api/types.js';
import { Json } from '../ui/json.js';
import { Card } from '../ui/page.js';

const TONES = { error: 'bad', warning: 'warn', info: 'active' } as const;

export const Findings = ({ diagnostics }: { diagnostics: readonly Diagnostic[] }) => (
  <Card title="Verifier findings">
    <div className="stack padded">
      {diagnostics.length === 0 && (
        <p className="row toned good">
          <CircleCheck /> The verifier found nothing.
        </p>
      )}
      {diagnostics.map(({ severity, code, message, suggestion, line }, index) => (
        <div key={index} className={`notice ${TONES[severity]}`}>
          <p className="message">{message}</p>
          {suggestion && <p>{suggestion}</p>}
          <p className="muted">
            <code className="tag">{code}</code> {severity}
            {line !== undefined && `, line ${line}`}
          </p>
        </div>
      ))}
    </div>
  </Card>
);

export function Source({ flow: { source, definition, diagnostics } }: { flow: FlowDetail }) {
  if (!source) {
    return (
      <Card title="Source" tools={<span className="muted">Written in code</span>}>
        <div className="padded">
          <Json value={definition} />
        </div>
      </Card>
    );
  }
  const flagged = new Map(
    diagnostics.map(({ line, severity }) => [line, `flagged ${TONES[severity]}`]),
  );
  return (
    <Card title="Source" tools={<code className="muted">{source.file}</code>}>
      <pre className="source">
        {source.text
          .trimEnd()
          .split(/\r?\n/)
          .map((line, index) => (
            <span key={index} className={flagged.get(index + 1)}>
              {`${line}\n`}
            </span>
          ))}
      </pre>
    </Card>
  );
}
