import type { EffectId } from '../../../core/src/internal.js';
import type { ModuleCatalog } from '../../../runtime/src/internal.js';
import { ability } from '../errors.js';
import type { Services } from '../services.js';

export interface Lack {
  readonly reason: string;
  readonly needs: string | null;
}

/** What this worker can do. A deploy may have removed something that an older run needs. */
export class Abilities {
  private catalog: ModuleCatalog | undefined;

  constructor(
    private readonly services: Services,
    /** Gives `undefined` when the operations cannot be listed; then all are taken to exist. */
    private readonly readCatalog: () => ModuleCatalog | undefined,
  ) {
    this.catalog = readCatalog();
  }

  lackFor({ module, operation, path }: EffectId): Lack | undefined {
    if (!module || !operation) return undefined;
    const has = () => !this.catalog || this.catalog.get(module)?.has(operation) === true;
    if (has()) return undefined;
    this.catalog = this.readCatalog();
    if (has()) return undefined;
    return {
      reason:
        `Step "${path}" needs the operation ${module}.${operation}, which this worker does not ` +
        'have. The run goes on when a worker has it',
      needs: ability('operation', module, operation),
    };
  }

  list(): string[] {
    const { interpreter, settings } = this.services;
    const { evaluators, valueTypes } = interpreter.settings;
    this.catalog = this.readCatalog();
    return [
      ...[...(this.catalog ?? [])].flatMap(([module, operations]) =>
        [...operations.keys()].map((operation) => ability('operation', module, operation)),
      ),
      ...[...evaluators.keys()].map((name) => ability('evaluator', name)),
      ...valueTypes.map(({ name }) => ability('valueType', name)),
      ...settings.cipher.keyIds.map((id) => ability('key', id)),
    ];
  }
}
