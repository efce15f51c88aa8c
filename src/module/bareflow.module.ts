import { ConfigurableModuleBuilder, Inject, Module, Optional } from '@nestjs/common';
import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import { HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { FlowEngine } from '../../libs/platform/src/index.js';
import { describeValue } from '../../libs/core/src/internal.js';
import { refuseUnknownOptions } from '../../libs/platform/src/internal.js';
import { FlowExecutor } from '../../libs/runtime/src/index.js';
import { FlowVerifier } from '../../libs/analysis/src/index.js';
import { createEngine } from '../../libs/runtime/src/internal.js';
import { onMicroservice } from '../container.js';
import { recordScopedRequests } from '../controllers/messages.js';
import { flowHandlersOf } from '../controllers/run-flow.js';
import { trackResponses } from '../requests.js';
import { NestModuleResolver } from '../steps/module-resolver.js';
import { EventHub } from '../stream/event-hub.js';
import { FlowEvents } from '../stream/flow-events.js';
import { listenerErrorReporter } from '../stream/listener-errors.js';
import { FlowBoot } from './boot.js';
import { hideExcludedFields } from './class-transformer.js';
import { BareFlowFeatureModule, FEATURE_FLOWS } from './feature.module.js';
import { engineOptionsOf, forwardFlows, InvokerForwarder } from './forwarders.js';
import { FlowHooks } from './hooks.js';
import { checkAsyncOptions, checkOptions } from './options.js';
import type { BareFlowAsyncOptions, BareFlowFeatureOptions, BareFlowOptions } from './options.js';
import type { BareFlowRootOptions } from './options.js';
import { BareFlowShutdownModule } from './shutdown.module.js';
import { ENGINE_OPTIONS, FLOW_OPTIONS, FLOW_RESOLVER, STEP_INVOKER } from './tokens.js';
import { AppVerifier } from './verifier.js';

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } =
  new ConfigurableModuleBuilder<BareFlowOptions>()
    .setFactoryMethodName('createBareFlowOptions')
    .build();

const CLASSES = [FlowBoot, FlowHooks, FlowEvents, NestModuleResolver];
const FACTORIES: FactoryProvider[] = [
  { provide: FLOW_OPTIONS, inject: [MODULE_OPTIONS_TOKEN], useFactory: checkOptions },
  { provide: FLOW_RESOLVER, inject: [FlowBoot, FLOW_OPTIONS], useFactory: forwardFlows },
  { provide: STEP_INVOKER, inject: [FlowBoot], useFactory: (boot) => new InvokerForwarder(boot) },
  {
    provide: EventHub,
    inject: [FLOW_OPTIONS],
    useFactory: (options: BareFlowOptions) =>
      new EventHub(listenerErrorReporter(options.onListenerError)),
  },
  {
    provide: ENGINE_OPTIONS,
    inject: [FLOW_OPTIONS, FlowBoot, EventHub, FLOW_RESOLVER, STEP_INVOKER],
    useFactory: (options, boot, hub, flows, invoker) =>
      engineOptionsOf(options, boot, { hub, flows, invoker }),
  },
  {
    provide: FlowEngine,
    inject: [ENGINE_OPTIONS],
    useFactory: async (options) => {
      await hideExcludedFields();
      return createEngine(options, InvokerForwarder.invokeDirectOf(options.invoker));
    },
  },
  {
    provide: FlowExecutor,
    inject: [FLOW_RESOLVER, FlowEngine],
    useFactory: (flows, engine) => new FlowExecutor({ flows, engine }),
  },
  {
    provide: FlowVerifier,
    inject: [FlowBoot, FLOW_OPTIONS],
    useFactory: (boot, options) => new AppVerifier(boot, options),
  },
];

function rootModule({ imports = [], providers = [] }: ModuleMetadata): DynamicModule {
  return {
    module: BareFlowModule,
    global: true,
    imports: [...imports, BareFlowShutdownModule],
    providers: [...providers, ...CLASSES, ...FACTORIES],
    exports: [...CLASSES, ...FACTORIES.map(({ provide }) => provide)],
  };
}

/** Provides `FlowExecutor`, `FlowEngine`, `FlowEvents` and `FlowVerifier` to the whole app. */
@Module({})
export class BareFlowModule {
  readonly #http: HttpAdapterHost;
  readonly #prepareMessageHandlers: () => void;

  constructor(
    @Inject(HttpAdapterHost) http: HttpAdapterHost,
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Optional() @Inject(FlowBoot) boot?: FlowBoot,
  ) {
    if (!boot) throw new Error('Import BareFlowModule.forRoot(), not BareFlowModule itself');
    this.#http = http;
    this.#prepareMessageHandlers = () => recordScopedRequests(modules, flowHandlersOf);
    // In a hybrid app, messages arrive from startAllMicroservices() on, before any onModuleInit.
    onMicroservice(modules, this.#prepareMessageHandlers);
  }

  /** Once for an app. `imports` serves the dependencies of contracts that are given as classes. */
  static forRoot(options: BareFlowRootOptions = {}): DynamicModule {
    if (typeof options !== 'object' || options === null || Array.isArray(options)) {
      throw new TypeError(
        `BareFlowModule.forRoot takes options such as { flows: ['flows'] }, but got ${describeValue(options)}`,
      );
    }
    const { imports, ...own } = options;
    return rootModule({ imports, providers: [{ provide: MODULE_OPTIONS_TOKEN, useValue: own }] });
  }

  static forRootAsync(options: BareFlowAsyncOptions): DynamicModule {
    checkAsyncOptions('BareFlowModule.forRootAsync', options);
    return rootModule(ConfigurableModuleClass.registerAsync(options));
  }

  /** Adds a feature's flows. They share one namespace with all others. */
  static forFeature(options: BareFlowFeatureOptions): DynamicModule {
    refuseUnknownOptions('BareFlowModule.forFeature', options, ['flows']);
    if (!Array.isArray(options.flows)) {
      throw new TypeError(
        `The option flows of forFeature must be a list of folders, files and definitions, but is ${describeValue(options.flows)}`,
      );
    }
    return {
      module: BareFlowFeatureModule,
      providers: [{ provide: FEATURE_FLOWS, useValue: options.flows }],
    };
  }

  onModuleInit(): void {
    trackResponses(this.#http.httpAdapter);
    this.#prepareMessageHandlers();
  }
}
