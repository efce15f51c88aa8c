import type { DataRecord } from '../../core/src/index.js';

// Global, because an app can see both the ESM and the CommonJS declarations of this package.
declare global {
  /** Flow name → `{ input, output, signals? }`. `bareflow types` fills it; while empty, any flow is accepted. */
  interface BareFlowRegistry {}
}

/** The condition uses no type parameter, so generic callers compile while the registry is empty. */
export type IfRegistered<Then, Else> = [keyof BareFlowRegistry] extends [never] ? Else : Then;

type Part<Name, Side, Fallback> = Name extends keyof BareFlowRegistry
  ? BareFlowRegistry[Name][Side & keyof BareFlowRegistry[Name]]
  : Fallback;

export type FlowName = IfRegistered<Extract<keyof BareFlowRegistry, string>, string>;
export type FlowInput<Name extends string> = IfRegistered<Part<Name, 'input', object>, object>;
export type FlowOutput<Name extends string> = IfRegistered<
  [Name] extends [never] ? DataRecord : Part<Name, 'output', DataRecord>,
  DataRecord
>;

/** What follows a flow's name. The input can be left out when it has no required key. */
export type FlowArguments<Name extends string, Options> = IfRegistered<
  {} extends FlowInput<Name>
    ? [input?: FlowInput<Name>, options?: Options]
    : [input: FlowInput<Name>, options?: Options],
  [input?: object, options?: Options]
>;

type AnySignal<Options> = [name: string, payload?: object, options?: Options];

/** One list of arguments for each signal. The payload can be left out when it has no required key. */
type OneOfSignals<Signals, Options> = {
  [Signal in keyof Signals]: {} extends Signals[Signal]
    ? [name: Signal, payload?: Signals[Signal], options?: Options]
    : [name: Signal, payload: Signals[Signal], options?: Options];
}[keyof Signals];

/** What follows a run's id in `signal<Name>`. */
export type SignalArguments<Name, Options> = Name extends keyof BareFlowRegistry
  ? BareFlowRegistry[Name] extends { signals: infer Signals }
    ? OneOfSignals<Signals, Options>
    : AnySignal<Options>
  : AnySignal<Options>;

type SignalsOf<Name> = Name extends keyof BareFlowRegistry
  ? BareFlowRegistry[Name] extends { signals: infer Signals }
    ? Signals
    : Record<string, object>
  : Record<string, object>;

export type SignalName<Name> = Extract<keyof SignalsOf<Name>, string>;

/** The payload can be `undefined` when it has no required key. */
export type SignalPayload<Name, Signal extends SignalName<Name>> =
  SignalsOf<Name>[Signal] | ({} extends SignalsOf<Name>[Signal] ? undefined : never);

/** The options that name a flow and give its input, which can be left out when it has no required key. */
export type FlowAndInput<Name extends string> = {
  readonly flow: Name;
} & ({} extends FlowInput<Name>
  ? { readonly input?: FlowInput<Name> }
  : { readonly input: FlowInput<Name> });
