import { FlowVerifier } from '../../libs/analysis/src/index.js';
import type { FlowBoot } from './boot.js';
import { catalogOf } from './check-flows.js';
import { forwardFlows } from './forwarders.js';
import type { BareFlowOptions } from './options.js';

/** The contracts exist only once the app has booted, so the real verifier is made on first use. */
export class AppVerifier extends FlowVerifier {
  #inner: FlowVerifier | undefined;

  constructor(
    private readonly boot: FlowBoot,
    private readonly options: BareFlowOptions,
  ) {
    super({ flows: [] });
  }

  override async check(): ReturnType<FlowVerifier['check']> {
    return (await this.#verifier()).check();
  }

  override async verify(
    ...options: Parameters<FlowVerifier['verify']>
  ): ReturnType<FlowVerifier['verify']> {
    return (await this.#verifier()).verify(...options);
  }

  async #verifier(): Promise<FlowVerifier> {
    const { boot, options } = this;
    const { contracts } = await boot.ready();
    const { moduleResolver, evaluator, evaluators, clock } = contracts;
    return (this.#inner ??= new FlowVerifier({
      flows: forwardFlows(boot, options),
      moduleResolver: {
        resolve: (module, call) => moduleResolver.resolve(module, call),
        catalog: catalogOf(contracts, options) && (() => moduleResolver.catalog!()),
        probes: moduleResolver.probes?.bind(moduleResolver),
      },
      evaluator,
      evaluators: Object.fromEntries(evaluators),
      clock,
      limits: options.limits,
      strict: options.strict,
    }));
  }
}
