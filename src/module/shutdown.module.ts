import { Inject, Module } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { FlowEngine } from '../../libs/core/src/index.js';
import { interpreterOf } from '../../libs/core/src/internal.js';
import { destroyFirst } from '../container.js';
import { EventHub } from '../stream/event-hub.js';
import type { BareFlowOptions } from './options.js';
import { FLOW_OPTIONS } from './tokens.js';

/** A module of its own, because Nest destroys a global one last, when the connections are gone. */
@Module({})
export class BareFlowShutdownModule {
  constructor(
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(FLOW_OPTIONS) private readonly options: Required<BareFlowOptions>,
    @Inject(FlowEngine) private readonly engine: unknown,
    @Inject(EventHub) private readonly hub: EventHub,
  ) {
    destroyFirst(modules, BareFlowShutdownModule);
  }

  async onModuleDestroy(): Promise<void> {
    try {
      // A test may have put a stand-in in the engine's place.
      if (this.engine instanceof FlowEngine) {
        await interpreterOf(this.engine).drain(this.options.shutdownGraceMillis);
      }
    } finally {
      this.hub.close();
    }
  }
}
