import {
  Box,
  Clock,
  GitFork,
  Layers,
  ListOrdered,
  RadioTower,
  Repeat,
  Split,
  Workflow,
} from 'lucide-react';
import type { LucideIcon } from 'lucide-react';
import type { StepNode } from '../api/types.js';
import { formatDuration } from '../ui/format.js';

/** A column of steps inside a block. */
export interface Lane {
  readonly label?: string;
  readonly steps: readonly StepNode[];
}

/** How a step is drawn. Only a block has lanes. */
export interface Appearance {
  readonly Icon: LucideIcon;
  readonly caption: string;
  readonly lanes?: readonly Lane[];
}

const asText = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

export function appearanceOf(step: StepNode): Appearance {
  switch (step.kind) {
    case 'call':
      return { Icon: Box, caption: `${step.module}.${step.operation}` };
    case 'waitFor':
      return { Icon: RadioTower, caption: `wait for “${step.signal}”` };
    case 'sleep': {
      const { millis, until } = step;
      const length = typeof millis === 'number' ? formatDuration(millis) : millis && `${millis} ms`;
      return { Icon: Clock, caption: `sleep ${length ?? `until ${until}`}` };
    }
    case 'subFlow': {
      const flow = step.target();
      const lanes = flow && [{ steps: flow.steps }];
      return { Icon: Workflow, caption: `flow ${step.flowName}`, lanes };
    }
    case 'group':
      return { Icon: Layers, caption: 'group', lanes: step.children };
    case 'parallel': {
      const lanes = step.branches.map((branch) => ({ steps: [branch] }));
      return { Icon: GitFork, caption: 'in parallel', lanes };
    }
    case 'switch': {
      const lanes = [...step.cases].map(([key, steps]) => ({ label: `case ${key}`, steps }));
      if (step.default) lanes.push({ label: 'default', steps: step.default });
      return { Icon: Split, caption: `switch on ${asText(step.value.written)}`, lanes };
    }
    case 'repeat': {
      const caption = `repeat while ${asText(step.while.written)}, at most ${step.maxIterations}×`;
      return { Icon: Repeat, caption, lanes: step.children };
    }
    case 'forEach': {
      const { as, concurrency } = step;
      const items = step.items.written;
      const source = Array.isArray(items) ? `a list of ${items.length}` : asText(items);
      const caption = `each ${as} of ${source}${concurrency > 1 ? `, ${concurrency} at once` : ''}`;
      return { Icon: ListOrdered, caption, lanes: step.children };
    }
    default:
      return step satisfies never;
  }
}

/** The conditions and the error handling that are written on a step, as short labels. */
export function policiesOf(step: StepNode): string[] {
  const { when, unless, onError } = step;
  const attempts = 'retry' in step ? step : undefined;
  return [
    when && `when ${asText(when.written)}`,
    unless && `unless ${asText(unless.written)}`,
    attempts?.retry && `up to ${attempts.retry.maxAttempts} tries`,
    attempts?.timeoutMillis && `timeout ${formatDuration(attempts.timeoutMillis)}`,
    onError && !onError.inherited && `on error ${onError.action.toLowerCase()}`,
    'compensate' in step && step.compensate && `undo: ${step.compensate.operation}`,
  ].filter((policy) => typeof policy === 'string');
}
