import { ConfigurableModuleBuilder, Module } from '@nestjs/common';
import type { DynamicModule, ModuleMetadata } from '@nestjs/common';
import { ContestOrchestrator, LeaderBoard } from '../../libs/contest/src/index.js';
import type { ContestHost } from '../../libs/contest/src/internal.js';
import { checkAsyncOptions } from '../module/options.js';
import { hostProvider } from './create-host.js';
import { ContestLifecycle } from './lifecycle.js';
import type { ContestAsyncOptions, ContestOptions } from './options.js';
import { createContestSteps } from './steps.js';
import { CONTEST_HOST } from './tokens.js';

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } =
  new ConfigurableModuleBuilder<ContestOptions>()
    .setFactoryMethodName('createContestOptions')
    .build();

function rootModule({ imports = [], providers = [] }: ModuleMetadata): DynamicModule {
  const inject = [CONTEST_HOST];
  return {
    module: ContestModule,
    global: true,
    imports,
    providers: [
      ...providers,
      hostProvider(MODULE_OPTIONS_TOKEN),
      {
        provide: ContestOrchestrator,
        inject,
        useFactory: (host: ContestHost) => new ContestOrchestrator(host),
      },
      { provide: LeaderBoard, inject, useFactory: (host: ContestHost) => host.leaderBoard },
      { provide: 'ContestSteps', inject, useFactory: createContestSteps },
      ContestLifecycle,
    ],
    exports: [CONTEST_HOST, ContestOrchestrator, LeaderBoard],
  };
}

/** Provides `ContestOrchestrator` and `LeaderBoard` to the whole app, and the step module `contest`. */
@Module({})
export class ContestModule {
  static forRoot(options: ContestOptions): DynamicModule {
    // A factory keeps Nest from looking into the options, which may hold a pool and keys.
    return rootModule({
      providers: [{ provide: MODULE_OPTIONS_TOKEN, useFactory: () => options }],
    });
  }

  static forRootAsync(options: ContestAsyncOptions): DynamicModule {
    checkAsyncOptions('ContestModule.forRootAsync', options);
    return rootModule(ConfigurableModuleClass.registerAsync(options));
  }
}
