import { DefaultStepEvaluator, type Mapping } from '../../../core/src/index.js';
import type { DefinitionPath } from '../../../core/src/internal.js';
import { nearestName, suggestName } from '../../../platform/src/internal.js';
import { quote, type Checking } from './findings.js';
import type { Names, NameSet } from './names.js';
import {
  referencesIn,
  requirePlaceholder,
  USE_PATH,
  type PlacedReference,
} from './placeholders.js';
import type { Shape } from './shape.js';

/** Where in a flow a value is read. */
export interface Spot {
  readonly names: Names;
  readonly step: string | undefined;
  /** Names that an earlier round or attempt may have set, and that are null the first time. */
  readonly carried: NameSet;
  /** Names that an earlier round of an enclosing `repeat` may have set. */
  readonly looped: NameSet;
  /** What handlers wrote as they passed an error on, for the block that takes it. */
  readonly leftBehind: Names;
}

/** A step's raw output: `shape` is absent when nothing is known about it. */
export interface Source {
  readonly label: string;
  readonly shape: Shape | undefined;
}

const MAX_CANDIDATES = 500;
const MAX_SUGGESTIONS = 200;
const plain = (name: string) => name.toLowerCase().replaceAll(/[-_\d]/g, '');

/** Judges each name that a flow reads against what is set at that point. */
export class Reads {
  /** Names that only the run's input can give, in a flow without `inputSchema`. */
  readonly needs = new Map<string, DefinitionPath>();
  private readonly unset: [PlacedReference, Spot, string | undefined][] = [];
  private suggestions = 0;

  constructor(
    private readonly checking: Checking,
    private readonly inputs: Shape | undefined,
  ) {}

  /** `given` are names that this mapping can read besides the context. */
  mapping(mapping: Mapping | undefined, at: DefinitionPath, spot: Spot, given?: Shape): void {
    for (const [key, value] of Object.entries(mapping ?? {})) {
      for (const reference of referencesIn(this.checking, value, [...at, key], 'input') ?? []) {
        if (!given?.allows(reference.name)) this.fromContext(reference, spot, false);
      }
    }
  }

  value(value: unknown, at: DefinitionPath, spot: Spot): void {
    for (const reference of referencesIn(this.checking, value, at, 'input') ?? []) {
      this.fromContext(reference, spot, false);
    }
  }

  /** For keys where plain text can only be a placeholder that lost its `${…}`. */
  placeholder(value: unknown, at: DefinitionPath, spot: Spot, nullIsMeant = false): void {
    for (const reference of requirePlaceholder(this.checking, value, at)) {
      this.fromContext(reference, spot, nullIsMeant);
    }
  }

  output(mapping: Mapping | undefined, at: DefinitionPath, spot: Spot, source: Source): void {
    for (const [key, value] of Object.entries(mapping ?? {})) {
      for (const reference of referencesIn(this.checking, value, [...at, key], 'output') ?? []) {
        if (reference.from === 'context') this.fromContext(reference, spot, false);
        else this.fromOutput(reference, spot, source);
      }
    }
  }

  /** Call it last. `setters` tells which step sets a name anywhere in the flow. */
  reportUnset(setters: ReadonlyMap<string, { step: string; inItem: string | undefined }>): void {
    const { inputs } = this;
    const severity = inputs ? 'error' : 'warning';
    for (const [{ name, at }, spot, typoOf] of this.unset) {
      const setter = setters.get(name);
      const report = (code: string, message: string, suggestion: string) =>
        this.checking.report({ severity, code, message, suggestion, at });
      // Reading a name and writing it back is how a flow works on its input.
      if (!inputs && setter && setter.step === spot.step) continue;

      if (setter?.inItem !== undefined) {
        const message = `${quote(name)} is set only inside the items of ${quote(setter.inItem)}`;
        report('not-collected', message, 'Only the keys of collect leave a forEach.');
      } else if (setter) {
        const message = `${quote(name)} is set by step ${quote(setter.step)}, which has not ended at this point`;
        report('set-later', message, 'Move that step earlier, or declare the name in inputSchema.');
      } else if (inputs || typoOf !== undefined) {
        const hint =
          typoOf === undefined
            ? 'Set it in an earlier step, or declare it in inputSchema.'
            : `Did you mean ${quote(typoOf)}?`;
        report('unknown-name', `Nothing sets ${quote(name)}, so it would be null`, hint);
      }
    }
  }

  private fromContext(reference: PlacedReference, spot: Spot, nullIsMeant: boolean): void {
    const { name, at } = reference;
    const found = spot.names.find(name);
    if (found?.sure || this.inputs?.allows(name) || spot.carried.has(name)) return;
    if (!found) {
      if (this.reportDotted(reference) || this.needs.has(name)) return;
      if (!this.inputs) this.needs.set(name, at);
      this.unset.push([reference, spot, this.typoOf(name, spot)]);
    } else if (!nullIsMeant && !this.needs.has(name)) {
      this.checking.report({
        severity: 'warning',
        code: 'maybe-unset',
        message: `${quote(name)} is set only on some paths, by step ${quote(found.step)}; on the others it is null`,
        suggestion:
          'Set it on every path (in onError.output, or in each case), or declare it in inputSchema.',
        at,
      });
    }
  }

  private fromOutput(reference: PlacedReference, spot: Spot, { label, shape }: Source): void {
    const { name, at } = reference;
    const fallsBack = reference.from === 'either';
    if (shape?.required.has(name)) return;
    const inContext = spot.names.find(name) !== undefined || this.inputs?.names.has(name) === true;
    if (!shape?.names.has(name) && !inContext && this.reportDotted(reference)) return;

    if (
      shape &&
      !shape.allows(name) &&
      !(fallsBack && (inContext || this.needs.has(name) || spot.carried.has(name)))
    ) {
      // Under `flat`, and with no inputSchema, the name could still come from the run's input.
      const guesses = ++this.suggestions <= MAX_SUGGESTIONS;
      const typo = guesses && nearestName(name, shape.names) !== undefined;
      const certain =
        shape.closed && (!fallsBack || (this.inputs ? !this.inputs.allows(name) : typo));
      this.checking.report({
        severity: certain ? 'error' : 'warning',
        code: 'unknown-output',
        message: `${label} has no output ${quote(name)}`,
        suggestion: guesses ? suggestName(name, shape.names) : undefined,
        at,
      });
    } else if (fallsBack && spot.looped.has(name) && (!shape || shape.allows(name))) {
      this.checking.report({
        severity: 'warning',
        code: 'stale-output',
        message: `When ${label} leaves out ${quote(name)}, this takes the value of the round before`,
        suggestion: `Give the key another name than the output's. Or: ${USE_PATH}`,
        at,
      });
    }
  }

  private reportDotted({ name, at }: PlacedReference): boolean {
    if (!(this.checking.evaluator instanceof DefaultStepEvaluator) || !/[.[]/.test(name))
      return false;
    this.checking.report({
      severity: 'warning',
      code: 'dotted-placeholder',
      message: `The flat evaluator reads ${quote(name)} as one key, and does not look inside a value`,
      suggestion: USE_PATH,
      at,
    });
    return true;
  }

  /** Without `inputSchema` an unknown name is most likely an input, so only a slip counts. */
  private typoOf(name: string, { names }: Spot): string | undefined {
    if (++this.suggestions > MAX_SUGGESTIONS) return undefined;
    const candidates = [...(this.inputs?.names ?? [])];
    for (const each of names.all()) if (candidates.push(each) >= MAX_CANDIDATES) break;
    if (this.inputs) return nearestName(name, candidates);
    const nearest = name.length >= 4 ? nearestName(name, candidates, 1) : undefined;
    const numbered =
      nearest !== undefined && /\d/.test(name + nearest) && plain(name) === plain(nearest);
    return numbered ? undefined : nearest;
  }
}
