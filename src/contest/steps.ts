import {
  CONTEST_CONTRACT,
  CONTEST_MODULE,
  runAsStep,
  type ContestHost,
} from '../../libs/contest/src/internal.js';
import type { DataRecord, StepCall } from '../../libs/core/src/index.js';
import { Operation, StepModule } from '../steps/decorators.js';

/** A step module with an operation for each contest, which is found and checked like any other. */
export function createContestSteps(host: ContestHost): object {
  @StepModule(CONTEST_MODULE)
  class ContestSteps {}

  for (const { contest: name } of host.definitions()) {
    // Prefixed, so that Nest takes no contest for a lifecycle hook.
    const key = `run ${name}`;
    const value = (input: DataRecord, call: StepCall) => runAsStep(host, name, input, call);
    Object.defineProperty(ContestSteps.prototype, key, { value });
    Operation({ name, ...CONTEST_CONTRACT })(ContestSteps.prototype, key);
  }
  return new ContestSteps();
}
