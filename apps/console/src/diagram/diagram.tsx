import { ChevronDown, ChevronRight } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'react-router';
import type { FlowTree, StepDefinition, StepState } from '../api/types.js';
import { count } from '../ui/format.js';
import { LOOKS, Status } from '../ui/status.js';
import { childPath } from '../../../../libs/inspect/src/paths.js';
import { policiesOf, shapeOf } from './shape.js';

/** What a run adds to the drawing of its flow. */
export interface Progress {
  readonly states: ReadonlyMap<string, StepState>;
  readonly selected: string | undefined;
  readonly linkTo: (step: string) => string;
}

interface Place {
  readonly tree: FlowTree;
  readonly progress?: Progress;
  readonly parent: string;
  /** How many sub-flows enclose this place. */
  readonly depth: number;
}

/** Sub-flows that share sub-flows multiply, so deeper ones are drawn when they are opened. */
const OPEN_DEPTH = 2;

export const Diagram = ({ tree, progress }: Pick<Place, 'tree' | 'progress'>) => (
  <div className="diagram">
    <div className="canvas">
      <span className="terminal">Start</span>
      <Sequence steps={tree.definition.steps} place={{ tree, progress, parent: '', depth: 0 }} />
      <span className="terminal last">End</span>
    </div>
  </div>
);

const Sequence = ({ steps, place }: { steps: readonly StepDefinition[]; place: Place }) => (
  <ol className="sequence">
    {steps.map((step) => (
      <Step key={step.name} step={step} place={place} />
    ))}
  </ol>
);

function Step({ step, place }: { step: StepDefinition; place: Place }) {
  const { tree, progress } = place;
  const path = childPath(place.parent, step.name);
  const depth = place.depth + ('flow' in step ? 1 : 0);
  const [open, setOpen] = useState(!('flow' in step) || depth <= OPEN_DEPTH);
  const { Icon, caption, lanes } = shapeOf(step, tree.subFlows);
  const reached = progress?.states.get(path);
  const policies = progress ? [] : policiesOf(step);
  const look = reached
    ? `reached ${LOOKS[reached.state].tone}`
    : progress && !lanes
      ? 'unreached'
      : '';

  const face = (
    <>
      <Icon />
      <span className="names">
        <strong>
          {step.name}
          {!lanes && reached && reached.attempts > 1 && (
            <small title={count(reached.attempts, 'attempt')}> ×{reached.attempts}</small>
          )}
        </strong>
        <small>{caption}</small>
        {policies.length > 0 && (
          <span className="policies">
            {policies.map((policy) => (
              <span key={policy}>{policy}</span>
            ))}
          </span>
        )}
      </span>
      {reached && <Status state={reached.state} />}
    </>
  );

  return (
    <li>
      <div className={`${lanes ? 'block' : 'node'} ${look}`}>
        <div className="head" title={step.description}>
          {progress && reached && !lanes ? (
            <Link
              className="face"
              to={progress.linkTo(path)}
              aria-current={progress.selected === path}
            >
              {face}
            </Link>
          ) : (
            <div className="face">{face}</div>
          )}
          {lanes && (
            <button
              className="button quiet small"
              aria-label={`Steps of ${step.name}`}
              aria-expanded={open}
              onClick={() => setOpen(!open)}
            >
              {open ? <ChevronDown /> : <ChevronRight />}
            </button>
          )}
        </div>
        {lanes && open && (
          <div className={lanes.length > 1 ? 'lanes forked' : 'lanes'}>
            {lanes.map(({ label, steps }, index) => (
              <div key={index} className="lane">
                {label && <span className="terminal">{label}</span>}
                <Sequence steps={steps} place={{ ...place, parent: path, depth }} />
              </div>
            ))}
          </div>
        )}
      </div>
    </li>
  );
}
