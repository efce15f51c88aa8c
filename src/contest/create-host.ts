import { Logger, type FactoryProvider, type InjectionToken } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { LeaderBoard, type Submission } from '../../libs/contest/src/index.js';
import { ContestHost, loadContests } from '../../libs/contest/src/internal.js';
import { FlowDefinitionException, type FlowDefinitionResolver } from '../../libs/core/src/index.js';
import { FlowEngine } from '../../libs/platform/src/index.js';
import { messageOf } from '../../libs/core/src/internal.js';
import { resolveLimits } from '../../libs/platform/src/internal.js';
import { providersOf } from '../container.js';
import { FlowBoot } from '../module/boot.js';
import { catalogOf } from '../module/check-flows.js';
import type { BareFlowOptions } from '../module/options.js';
import { FLOW_OPTIONS, FLOW_RESOLVER } from '../module/tokens.js';
import { checkOptions, type ContestOptions } from './options.js';

/** The `ContestHost`. The HTTP API finds it by this name, so that it need not import contests. */
export const CONTESTS = Symbol.for('bareflow.contests');

function logUnsaved(error: unknown, { contest, executionId, teamId, round }: Submission): void {
  const facts = { contest, executionId, teamId, round, message: messageOf(error) };
  new Logger('BareFlow').error(`A contest's round was not saved: ${JSON.stringify(facts)}`);
}

function requireOneRoot(modules: ModulesContainer): void {
  const roots = providersOf(modules).filter(({ token }) => token === CONTESTS);
  if (roots.length < 2) return;
  throw new Error(
    `ContestModule.forRoot() is imported ${roots.length} times. Keep one, and list all the contests in it`,
  );
}

export function hostProvider(optionsToken: InjectionToken): FactoryProvider<ContestHost> {
  // Optional, so that a missing root module gets our message rather than Nest's.
  const ofRoot = [FlowBoot, FlowEngine, FLOW_RESOLVER, FLOW_OPTIONS];
  return {
    provide: CONTESTS,
    inject: [optionsToken, ModulesContainer, ...ofRoot.map((token) => ({ token, optional: true }))],
    useFactory(
      options: ContestOptions,
      modules: ModulesContainer,
      boot: FlowBoot | undefined,
      engine: FlowEngine,
      flows: FlowDefinitionResolver,
      rootOptions: BareFlowOptions,
    ) {
      if (!boot) {
        throw new Error(
          "ContestModule needs BareFlowModule.forRoot() in the root module, for the teams' flows",
        );
      }
      requireOneRoot(modules);
      checkOptions(options);
      const loaded = loadContests(options.contests, resolveLimits(rootOptions.limits));
      // Any later, and a step that names the unreadable contest would be blamed in its place.
      if (loaded.hasOthers) throw new FlowDefinitionException(loaded.diagnostics);
      return new ContestHost({
        loaded,
        engine,
        flows,
        catalog: async () => catalogOf((await boot.ready()).contracts, rootOptions),
        models: options.models,
        leaderBoard: new LeaderBoard(options.store),
        onUnsaved: logUnsaved,
      });
    },
  };
}
