import { loadSdk, isLanguageModel, modelMetric } from '../../ai/src/model-metric.js';
import { describeValue, isRecord } from '../../core/src/internal.js';
import type { Metric } from './metric.js';

/** A model from a provider of the `ai` SDK. Told by shape, so that the SDK stays optional. */
export interface LanguageModelLike {
  readonly specificationVersion: string;
  doGenerate(options: never): unknown;
}

export type Models = Readonly<Record<string, Metric | LanguageModelLike>>;

/** `ready` fails when the SDK is needed and missing, so that this shows at boot. */
export function readModels(models: Models = {}) {
  if (!isRecord(models as unknown)) {
    throw new TypeError(
      `The option models must be a map from names to metrics and language models, but is ${describeValue(models)}`,
    );
  }
  const metrics = new Map<string, Metric>();
  let needsSdk = false;
  for (const [name, model] of Object.entries<unknown>(models)) {
    if (typeof (model as Metric | undefined)?.score === 'function')
      metrics.set(name, model as Metric);
    else if (isLanguageModel(model)) {
      metrics.set(name, modelMetric(model));
      needsSdk = true;
    } else {
      // Text is not shown, as it may be an API key.
      const found = typeof model === 'string' ? 'text' : describeValue(model);
      throw new TypeError(
        `The option models.${name} must be a language model of the ai SDK or an object with score(), but is ${found}`,
      );
    }
  }
  async function ready(): Promise<void> {
    if (needsSdk) await loadSdk();
  }
  return { metrics, ready };
}
