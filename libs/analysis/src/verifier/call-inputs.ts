import type { Mapping } from '../../../core/src/index.js';
import type { DefinitionPath } from '../../../core/src/internal.js';
import { nearestName, suggestName } from '../../../platform/src/internal.js';
import { quote, type Checking } from './findings.js';
import type { Shape } from './shape.js';

export interface Callee {
  readonly label: string;
  readonly takes: Shape;
  /** A missing input makes the call fail, rather than become null. */
  readonly enforced: boolean;
}

/** Compares the keys of a step's `input`, at `at`, with what the operation or sub-flow takes. */
export function checkCallInputs(
  checking: Checking,
  input: Mapping | undefined,
  at: DefinitionPath,
  { label, takes, enforced }: Callee,
): void {
  const given = Object.keys(input ?? {});
  const extra = given.filter((key) => !takes.allows(key));
  for (const name of takes.required) {
    if (given.includes(name)) continue;
    const slip = nearestName(name, extra);
    if (slip !== undefined) extra.splice(extra.indexOf(slip), 1);
    checking.report({
      severity: enforced ? 'error' : 'warning',
      code: 'missing-input',
      message: `${label} needs the input ${quote(name)}, which this step does not give`,
      suggestion: slip === undefined ? 'Add it to input.' : `Did you mean it by ${quote(slip)}?`,
      at: slip === undefined ? [...at, 'input'] : [...at, 'input', slip],
      inKey: true,
    });
  }
  for (const key of extra) {
    checking.report({
      severity: takes.closed ? 'error' : 'warning',
      code: 'unknown-input',
      message: `${label} takes no input ${quote(key)}`,
      suggestion: suggestName(key, takes.names),
      at: [...at, 'input', key],
      inKey: true,
    });
  }
}
