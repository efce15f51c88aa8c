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
import type { FlowTree, StepDefinition } from '../api/types.js';
import { formatDuration } from '../ui/format.js';

export interface Lane {
  readonly label?: string;
  readonly steps: readonly StepDefinition[];
}

/** How a step is drawn. Only a block has lanes. */
export interface Shape {
  readonly Icon: LucideIcon;
  readonly caption: string;
  readonly lanes?: readonly Lane[];
}

export function shapeOf(step: StepDefinition, subFlows: FlowTree['subFlows']): Shape {
  if ('module' in step) return { Icon: Box, caption: `${step.module}.${step.operation}` };
  if ('waitFor' in step) return { Icon: RadioTower, caption: `wait for “${step.waitFor.signal}”` };
  if ('sleep' in step) {
    const { millis, until } = step.sleep;
    const length = typeof millis === 'number' ? formatDuration(millis) : millis && `${millis} ms`;
    return { Icon: Clock, caption: `sleep ${length ?? `until ${until}`}` };
  }
  if ('flow' in step) {
    const flow = Object.hasOwn(subFlows, step.flow) ? subFlows[step.flow] : undefined;
    return { Icon: Workflow, caption: `flow ${step.flow}`, lanes: flow && [{ steps: flow.steps }] };
  }
  if ('parallel' in step) {
    const lanes = step.parallel.map((branch) => ({ steps: [branch] }));
    return { Icon: GitFork, caption: 'in parallel', lanes };
  }
  if ('switch' in step) {
    const { value, cases, default: otherwise } = step.switch;
    const lanes = Object.entries(cases).map(([key, steps]) => ({ label: `case ${key}`, steps }));
    if (otherwise) lanes.push({ label: 'default', steps: otherwise });
    return { Icon: Split, caption: `switch on ${value}`, lanes };
  }
  if ('repeat' in step) {
    const { while: condition, maxIterations, steps } = step.repeat;
    const caption = `repeat while ${condition}, at most ${maxIterations}×`;
    return { Icon: Repeat, caption, lanes: [{ steps }] };
  }
  if ('forEach' in step) {
    const { items, as = 'item', concurrency = 1, steps } = step.forEach;
    const source = typeof items === 'string' ? items : `a list of ${items.length}`;
    const caption = `each ${as} of ${source}${concurrency > 1 ? `, ${concurrency} at once` : ''}`;
    return { Icon: ListOrdered, caption, lanes: [{ steps }] };
  }
  return { Icon: Layers, caption: 'group', lanes: [{ steps: step.steps }] };
}

export function policiesOf(step: StepDefinition): string[] {
  return [
    step.when !== undefined && `when ${step.when}`,
    step.unless !== undefined && `unless ${step.unless}`,
    'retry' in step && step.retry && `up to ${step.retry.maxAttempts} tries`,
    'timeoutMillis' in step &&
      step.timeoutMillis &&
      `timeout ${formatDuration(step.timeoutMillis)}`,
    step.onError && `on error ${step.onError.action.toLowerCase()}`,
    'compensate' in step && step.compensate && `undo: ${step.compensate.operation}`,
  ].filter((policy) => typeof policy === 'string');
}
