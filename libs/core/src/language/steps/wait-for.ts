import type { Mapping, RetryPolicy, StepBase } from '../definition.js';
import type { MappingSite, NodeBase, ValueSite } from '../node.js';
import type { StepKind } from '../step-kind.js';

export interface WaitForStep extends StepBase {
  readonly waitFor: { readonly signal: string; readonly key?: string | number };
  readonly output?: Mapping;
  readonly retry?: RetryPolicy;
  readonly timeoutMillis?: number;
}

export interface WaitForNode extends NodeBase {
  readonly kind: 'waitFor';
  readonly signal: string;
  readonly key: ValueSite | undefined;
  readonly output: MappingSite | undefined;
  readonly retry: RetryPolicy | undefined;
  readonly timeoutMillis: number | undefined;
}

export const waitFor: StepKind<WaitForStep, WaitForNode> = {
  key: 'waitFor',
  isLeaf: true,
  needsStore: true,
  compile(step, parts) {
    const { signal, key } = step.waitFor;
    const output = parts.output(['output'], step.output);
    // The trace shows the value under the name `key`, so masking has to follow it there.
    parts.input(['waitFor'], { key });
    return {
      kind: 'waitFor',
      signal,
      key: key === undefined ? undefined : parts.value(['waitFor', 'key'], key),
      output,
      retry: step.retry,
      timeoutMillis: step.timeoutMillis,
    };
  },
};
