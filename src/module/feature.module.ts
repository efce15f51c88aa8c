import { Inject, Module, Optional } from '@nestjs/common';
import type { FlowSource } from '../../libs/runtime/src/index.js';
import { FlowBoot } from './boot.js';

export const FEATURE_FLOWS = Symbol('bareflow feature flows');

@Module({})
export class BareFlowFeatureModule {
  constructor(
    @Inject(FEATURE_FLOWS) flows: readonly FlowSource[],
    @Optional() @Inject(FlowBoot) boot: FlowBoot | undefined,
  ) {
    if (!boot) {
      throw new Error(
        'BareFlowModule.forFeature() needs BareFlowModule.forRoot() in the root module. With no flows of its own, write forRoot({ flows: [] })',
      );
    }
    boot.addSources(flows);
  }
}
