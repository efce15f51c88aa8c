// How the `bareflow` command opens an app. No entry point exports this file: the command loads it
// from the app's own copy of the package, so that it uses the same Nest as the app.
import { Module, type DynamicModule, type LoggerService, type Type } from '@nestjs/common';
import { ModulesContainer, NestFactory } from '@nestjs/core';
import type { FlowDefinitionResolver } from '../../libs/core/src/index.js';
import { FlowEngine } from '../../libs/platform/src/index.js';
import { FlowBoot } from '../module/boot.js';
import { FlowHooks } from '../module/hooks.js';
import { FLOW_OPTIONS, FLOW_RESOLVER } from '../module/tokens.js';
import { FlowEvents } from '../stream/flow-events.js';
import { viewOfBooted, viewOfPreview, type AppView } from './app-view.js';

export type { AppView };
export type RootModule = Type | DynamicModule;

export interface StartedApp {
  readonly view: AppView;
  readonly engine: FlowEngine;
  readonly flows: FlowDefinitionResolver;
  readonly events: FlowEvents;
  close(): Promise<void>;
}

@Module({})
class CommandModule {}

/** Calls no constructor, factory or hook of the app. */
export async function previewApp(root: RootModule): Promise<AppView> {
  const options = { preview: true, logger: false, abortOnError: false } as const;
  const app = await NestFactory.createApplicationContext(root, options);
  return viewOfPreview(app.get(ModulesContainer));
}

/** Boots the app with no HTTP server and no durable worker. */
export async function startApp(root: RootModule, logger: LoggerService): Promise<StartedApp> {
  const withoutWorker = {
    provide: Symbol('without a worker'),
    inject: [{ token: FlowHooks, optional: true }],
    useFactory(hooks: FlowHooks | undefined) {
      if (!hooks) throw new Error('it does not import BareFlowModule.forRoot()');
      hooks.startsWorkers = false;
    },
  };
  const app = await NestFactory.createApplicationContext(
    { module: CommandModule, imports: [root], providers: [withoutWorker] },
    { logger, abortOnError: false },
  );
  return {
    view: await viewOfBooted(await app.get(FlowBoot).ready(), app.get(FLOW_OPTIONS)),
    engine: app.get(FlowEngine),
    flows: app.get(FLOW_RESOLVER),
    events: app.get(FlowEvents),
    close: () => app.close(),
  };
}
